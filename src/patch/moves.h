#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "patch/arch.h"

namespace tracecup::patch {

// Where the instructions that one pause overwrites have been copied to.
class Moves {
 public:
  Moves(std::span<const arch::MovedInstruction> moved, const Moves* earlier)
      : instructions_(moved.begin(), moved.end()), earlier_(earlier) {
    std::ranges::sort(instructions_, {}, &arch::MovedInstruction::from);
  }

  // The address itself if nothing has moved from there.
  uintptr_t follow(uintptr_t address) const {
    for (const Moves* moves = this; moves != nullptr; moves = moves->earlier_) {
      const auto& all = moves->instructions_;
      if (all.empty() || address < all.front().from || address > all.back().from) continue;
      const auto found = std::ranges::lower_bound(all, address, {}, &arch::MovedInstruction::from);
      if (found->from == address) return found->to;
    }
    return address;
  }

 private:
  std::vector<arch::MovedInstruction> instructions_;
  const Moves* earlier_;
};

}  // namespace tracecup::patch

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

namespace tracecup {

// On/off switches that any thread may flip while others read them.
template <size_t Size>
class FlagSet {
 public:
  // Relaxed: a flag guards no data, and a call that races with a switch may go either way.
  bool test(size_t index) const {
    return index < Size && flags_[index].load(std::memory_order_relaxed);
  }

  void set(size_t index, bool value) { flags_.at(index) = value; }

  void setAll(bool value) {
    for (auto& flag : flags_) flag = value;
  }

  bool any() const {
    return std::any_of(flags_.begin(), flags_.end(), [](const auto& flag) { return flag.load(); });
  }

 private:
  std::array<std::atomic<bool>, Size> flags_{};
};

}  // namespace tracecup

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "checkpoint/region.h"
#include "model/context.h"

namespace tracecup::checkpoint {

// How many megabytes to leave free. SIZE_MAX forbids using that memory at all.
struct Reserves {
  size_t deviceMegabytes = 0;
  size_t hostMegabytes = 0;
};

// Room for copies of some regions: on the device, then on the host, and the rest in a file. The
// file is mapped, so every copy has an address.
class Storage {
 public:
  // With the context current. Throws Refusal if there is not enough room.
  Storage(const model::Context& context, std::span<const Region> regions, const Reserves& reserves);

  const std::vector<Piece>& pieces() const { return pieces_; }

  // One allocation. The pointer owns it.
  struct Block {
    std::shared_ptr<void> start;
    size_t bytes = 0;
    CUmemorytype where = CU_MEMORYTYPE_HOST;
  };

 private:
  // Takes what fits from the front of `waiting`.
  void fill(Block block, std::vector<Region>& waiting);

  std::vector<Block> blocks_;
  std::vector<Piece> pieces_;
};

}  // namespace tracecup::checkpoint

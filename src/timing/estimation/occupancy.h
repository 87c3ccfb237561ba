// Whether running kernels can leave a block no room on any SM.
#pragma once

#include <cstdint>

#include "model/context.h"

namespace tracecup::timing {

// A thread gets its registers in multiples of this.
inline constexpr uint32_t kRegisterGranule = 8;

// What a kernel's blocks take.
struct Footprint {
  uint64_t blocks = 0;
  uint32_t threads = 0;
  uint32_t registers = 0;  // For each thread.
  uint32_t sharedBytes = 0;
  // How many must start at once: a cluster, or all those of a cooperative launch.
  uint32_t together = 1;
};

// What some kernels take of the GPU at most.
struct alignas(8) Load {
  // An SM has this many shares. Each block takes those of the resource that it needs most.
  static constexpr uint32_t kShares = 1024;

  uint32_t blocks = 0;
  uint32_t shares = 0;

  bool operator==(const Load&) const = default;
  Load operator+(const Load& other) const { return {blocks + other.blocks, shares + other.shares}; }
  Load operator-(const Load& other) const { return {blocks - other.blocks, shares - other.shares}; }
};

enum class Room : uint8_t { kCertain, kUncertain, kUnlikely };

struct Occupancy {
  // A green context has only its own part of the SMs.
  static Occupancy of(const model::Context& context);

  Load loadOf(const Footprint& kernel) const;
  Room roomBeside(const Load& others, const Footprint& kernel) const;
  // Whether a kernel by itself may keep even one more warp off the GPU: it has blocks that wait for
  // room, and so are ahead of that warp, or it leaves no room on any SM.
  bool mayFillGpu(const Footprint& kernel) const;

  uint32_t multiprocessors = 1;
  // Of each SM.
  uint32_t threads = 1;
  uint32_t registers = 1;
  uint32_t sharedBytes = 1;
  uint32_t blocks = 1;
  // The driver adds this to each block's shared memory.
  uint32_t reservedBytes = 0;

 private:
  uint32_t blocksThatFit(const Footprint& kernel) const;
};

}  // namespace tracecup::timing

// A device's SMs, and the kernels that hold them.
#pragma once

#include <array>
#include <cstdint>
#include <map>

namespace sim {

constexpr int kWarp = 32;
constexpr int kMostThreads = 1024;
constexpr int kRegistersPerSm = 65536;
constexpr int kDefaultSharedMemory = 48 << 10;
// Each block takes this much shared memory beside its own.
constexpr int kReservedSharedMemory = 1024;

// What an SM has, or what blocks take of it.
struct Resources {
  int blocks = 0;
  int threads = 0;
  int registers = 0;
  int sharedMemory = 0;
};

// Rounded up to the units in which the hardware gives them out.
Resources blockFootprint(int threads, int registersPerThread, int sharedMemory);

struct Grid {
  uint64_t blocks = 0;
  Resources block;
};

class Multiprocessors {
 public:
  Multiprocessors(int sms, Resources perSm) : count(sms), each(perSm) {}

  int mostSharedMemoryPerBlock() const { return each.sharedMemory - kReservedSharedMemory; }
  // The first time from `earliest` on when one block fits beside the kernels that hold SMs.
  int64_t whenRoomFor(const Resources& block, int64_t earliest) const;
  // A grid holds up to a whole wave for all of its time. Blocks that do not fit at its start
  // overfill their SMs, since they will take whatever is freed.
  void hold(const Grid& grid, int64_t start, int64_t end);

  const int count;
  const Resources each;

 private:
  static constexpr int kMostSms = 132;
  template <typename T>
  using PerSm = std::array<T, kMostSms>;

  struct Resident {
    int64_t start = 0;
    Resources block;
    PerSm<uint8_t> blocks{};
  };
  struct Room {
    PerSm<int> blocks{};
    // When the first of the kernels then running ends.
    int64_t grows = INT64_MAX;
  };

  Room roomFor(const Resources& block, int64_t time) const;
  // Spreads blocks until each SM has its `most`, and returns how many are left.
  uint64_t deal(uint64_t blocks, const PerSm<int>& most, Resident& resident);

  std::multimap<int64_t, Resident> byEnd_;
  int nextSm_ = 0;
};

}  // namespace sim

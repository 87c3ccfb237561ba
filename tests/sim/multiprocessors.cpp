#include "multiprocessors.h"

#include <algorithm>

#include "lock.h"

namespace sim {
namespace {

int roundUp(int value, int unit) { return (value + unit - 1) / unit * unit; }

int blocksThatFit(const Resources& block, const Resources& free) {
  return std::max(
      0, std::min({free.blocks, free.threads / block.threads, free.registers / block.registers,
                   free.sharedMemory / block.sharedMemory}));
}

void take(Resources& free, const Resources& block, int blocks) {
  free.blocks -= blocks;
  free.threads -= blocks * block.threads;
  free.registers -= blocks * block.registers;
  free.sharedMemory -= blocks * block.sharedMemory;
}

}  // namespace

Resources blockFootprint(int threads, int registersPerThread, int sharedMemory) {
  threads = roundUp(threads, kWarp);
  return {1, threads, threads * roundUp(std::max(registersPerThread, 1), 8),
          roundUp(sharedMemory + kReservedSharedMemory, 128)};
}

Multiprocessors::Room Multiprocessors::roomFor(const Resources& block, int64_t time) const {
  Room room;
  room.blocks.fill(blocksThatFit(block, each));
  auto next = byEnd_.upper_bound(time);
  if (next == byEnd_.end()) return room;
  PerSm<Resources> free;
  free.fill(each);
  for (; next != byEnd_.end(); ++next) {
    const auto& [end, resident] = *next;
    if (resident.start > time) continue;
    room.grows = std::min(room.grows, end);
    for (int sm = 0; sm < count; ++sm) {
      if (resident.blocks[sm] != 0) take(free[sm], resident.block, resident.blocks[sm]);
    }
  }
  for (int sm = 0; sm < count; ++sm) {
    if (free[sm].blocks != each.blocks) room.blocks[sm] = blocksThatFit(block, free[sm]);
  }
  return room;
}

int64_t Multiprocessors::whenRoomFor(const Resources& block, int64_t earliest) const {
  for (int64_t time = earliest;;) {
    const Room room = roomFor(block, time);
    const bool fits = std::any_of(room.blocks.begin(), room.blocks.begin() + count,
                                  [](int blocks) { return blocks > 0; });
    if (fits || room.grows == INT64_MAX) return time;
    time = room.grows;
  }
}

uint64_t Multiprocessors::deal(uint64_t blocks, const PerSm<int>& most, Resident& resident) {
  for (uint64_t before = 0; blocks != 0 && blocks != before;) {
    before = blocks;
    const uint64_t share = std::max<uint64_t>(blocks / count, 1);
    for (int i = 0; i < count && blocks != 0; ++i, nextSm_ = (nextSm_ + 1) % count) {
      const auto dealt = std::min<uint64_t>(share, most[nextSm_] - resident.blocks[nextSm_]);
      resident.blocks[nextSm_] += dealt;
      blocks -= dealt;
    }
  }
  return blocks;
}

void Multiprocessors::hold(const Grid& grid, int64_t start, int64_t end) {
  byEnd_.erase(byEnd_.begin(), byEnd_.lower_bound(std::min(now(), start)));
  if (end == start) return;
  Resident resident{start, grid.block};
  const uint64_t left = deal(grid.blocks, roomFor(grid.block, start).blocks, resident);
  PerSm<int> wave;
  wave.fill(blocksThatFit(grid.block, each));
  deal(left, wave, resident);
  byEnd_.emplace(end, resident);
}

}  // namespace sim

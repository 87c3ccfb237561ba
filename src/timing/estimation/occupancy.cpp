#include "timing/estimation/occupancy.h"

#include <algorithm>

#include "model/device.h"

namespace tracecup::timing {
namespace {

constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kMostBlocksWithoutSharedMemory = 16;

uint32_t roundedUp(uint32_t value, uint32_t granule) {
  return std::max((value + granule - 1) / granule, 1U) * granule;
}

}  // namespace

Occupancy Occupancy::of(const model::Context& context) {
  const auto limit = [&](CUdevice_attribute attribute) {
    return static_cast<uint32_t>(std::max(model::attributeOf(context.device, attribute), 1));
  };
  return {context.multiprocessors != 0 ? context.multiprocessors
                                       : limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          limit(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
}

uint32_t Occupancy::blocksThatFit(const Footprint& kernel) const {
  const uint32_t blockThreads = roundedUp(std::min(kernel.threads, threads), kWarpThreads);
  const uint32_t blockRegisters = blockThreads * roundedUp(kernel.registers, kRegisterGranule);
  const uint32_t blockBytes = std::min(kernel.sharedBytes, sharedBytes) + reservedBytes;
  return std::max(std::min({blocks, threads / blockThreads, registers / blockRegisters,
                            sharedBytes / std::max(blockBytes, 1U)}),
                  1U);
}

Load Occupancy::loadOf(const Footprint& kernel) const {
  if (kernel.blocks == 0) return {};
  const uint32_t fit = blocksThatFit(kernel);
  const auto resident =
      static_cast<uint32_t>(std::min(kernel.blocks, uint64_t{fit} * multiprocessors));
  return {resident, resident * Load::kShares / fit};
}

bool Occupancy::mayFillGpu(const Footprint& kernel) const {
  // An SM's registers are in four parts, and a warp's must all be in one.
  constexpr uint32_t kParts = 4;
  constexpr uint32_t kFewestRegisters = 16;
  if (kernel.blocks == 0) return false;
  const uint32_t warps = roundedUp(std::min(kernel.threads, threads), kWarpThreads) / kWarpThreads;
  const uint32_t perWarp = roundedUp(kernel.registers, kRegisterGranule) * kWarpThreads;
  const uint32_t fit =
      std::clamp(registers / kParts / perWarp * kParts / warps, 1U, blocksThatFit(kernel));
  const uint64_t capacity = uint64_t{fit} * multiprocessors;
  // Large clusters cannot use every SM, and small blocks may get less shared memory than there is.
  const bool isInexact = kernel.together > 2 || fit > 2;
  if (kernel.blocks > (isInexact ? capacity * 7 / 8 : capacity)) return true;
  const bool leavesRoom =
      (fit * warps + 1) * kWarpThreads <= threads &&
      fit * warps / kParts * perWarp + kFewestRegisters * kWarpThreads <= registers / kParts &&
      fit * (kernel.sharedBytes + reservedBytes) + reservedBytes <= sharedBytes;
  return kernel.blocks == capacity && !leavesRoom;
}

Room Occupancy::roomBeside(const Load& others, const Footprint& kernel) const {
  // One block anywhere in a group of SMs can keep a cluster out of it.
  const uint64_t together = kernel.together;
  if (kernel.blocks == 0 || others.blocks * together < multiprocessors) return Room::kCertain;
  const uint64_t all = uint64_t{multiprocessors} * Load::kShares;
  const uint64_t needed = all / blocksThatFit(kernel);
  if (others.blocks >= multiprocessors && others.shares > all - needed) return Room::kUnlikely;
  // Blocks of different sizes can waste half of an SM. And one that runs any block cannot take
  // more of its cache for shared memory, which small blocks ask for too: each reserves a little.
  const bool mayBeFull = 2 * others.shares * together > all || kernel.sharedBytes != 0 ||
                         blocksThatFit(kernel) > kMostBlocksWithoutSharedMemory;
  return mayBeFull ? Room::kUncertain : Room::kCertain;
}

}  // namespace tracecup::timing

// A DEVICE record is described by how it departs from what the driver says, so any GPU will do.
#include <array>
#include <cstring>

#include "parts.h"

namespace conformance {

std::string describeDevice(const CUpti_ActivityDevice5& record) {
  const auto device = static_cast<CUdevice>(record.id);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cuDeviceGetAttribute(&value, which, device);
    return static_cast<uint64_t>(value);
  };
  std::string departures;
  const auto compare = [&](const char* field, uint64_t value, uint64_t drivers) {
    if (value != drivers) departures += text(" {}={}/{}", field, value, drivers);
  };
#define COMPARE(field, name) compare(#field, record.field, attribute(CU_DEVICE_ATTRIBUTE_##name))
  COMPARE(constantMemorySize, TOTAL_CONSTANT_MEMORY);
  COMPARE(l2CacheSize, L2_CACHE_SIZE);
  COMPARE(numThreadsPerWarp, WARP_SIZE);
  COMPARE(coreClockRate, CLOCK_RATE);
  COMPARE(numMemcpyEngines, ASYNC_ENGINE_COUNT);
  COMPARE(numMultiprocessors, MULTIPROCESSOR_COUNT);
  COMPARE(maxBlocksPerMultiprocessor, MAX_BLOCKS_PER_MULTIPROCESSOR);
  COMPARE(maxSharedMemoryPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  COMPARE(maxRegistersPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR);
  COMPARE(maxRegistersPerBlock, MAX_REGISTERS_PER_BLOCK);
  COMPARE(maxSharedMemoryPerBlock, MAX_SHARED_MEMORY_PER_BLOCK);
  COMPARE(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK);
  COMPARE(maxBlockDimX, MAX_BLOCK_DIM_X);
  COMPARE(maxBlockDimY, MAX_BLOCK_DIM_Y);
  COMPARE(maxBlockDimZ, MAX_BLOCK_DIM_Z);
  COMPARE(maxGridDimX, MAX_GRID_DIM_X);
  COMPARE(maxGridDimY, MAX_GRID_DIM_Y);
  COMPARE(maxGridDimZ, MAX_GRID_DIM_Z);
  COMPARE(computeCapabilityMajor, COMPUTE_CAPABILITY_MAJOR);
  COMPARE(computeCapabilityMinor, COMPUTE_CAPABILITY_MINOR);
  COMPARE(eccEnabled, ECC_ENABLED);
#if TRACECUP_HAS(CUpti_ActivityDevice5)
  COMPARE(isNumaNode, NUMA_CONFIG);
#endif
#undef COMPARE
  compare("maxWarpsPerMultiprocessor", record.maxWarpsPerMultiprocessor,
          attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32);
  compare("globalMemoryBandwidth", record.globalMemoryBandwidth,
          attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
              attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 4);
  size_t bytes = 0;
  CUuuid uuid{};
  std::array<char, 256> name{};
  cuDeviceTotalMem(&bytes, device);
  cuDeviceGetUuid(&uuid, device);
  cuDeviceGetName(name.data(), name.size(), device);
  compare("globalMemorySize", record.globalMemorySize, bytes);
  if (std::memcmp(&record.uuid, &uuid, sizeof uuid) != 0) departures += " OTHER UUID";
  if (std::strcmp(record.name, name.data()) != 0) departures += " OTHER NAME";
  return text("device {} flags={} visible={} mig={} instance={:#x}/{:#x} numa={:#x} ipc={}{}",
              record.id, record.flags, record.isCudaVisible, record.isMigEnabled,
              record.gpuInstanceId, record.computeInstanceId,
              TRACECUP_FIELD_OR(record, numaId, UINT32_MAX), record.maxIPC, departures);
}

}  // namespace conformance

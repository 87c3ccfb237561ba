// The stream-ordered allocator. A pool grows in large steps, and shrinks only when it is trimmed.
#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

constexpr uint64_t kPoolStep = uint64_t{32} << 20U;

CUmemoryPool defaultPool(CUdevice device) {
  static std::array<CUmemoryPool, kDevices> pools{};
  if (pools.at(device) == nullptr) pools.at(device) = state().pools.add({device});
  return pools.at(device);
}

uint64_t inSteps(uint64_t bytes) { return (bytes + kPoolStep - 1) / kPoolStep * kPoolStep; }

CUdeviceptr allocateFrom(CUmemoryPool pool, size_t size, CUstream stream) {
  const CUdevice device = state().pools[pool].device;
  // A graph's memory exists only while the graph runs, and here nothing can use it.
  if (capture(stream, {CU_GRAPH_NODE_TYPE_MEM_ALLOC, takeNoTime})) return kPoolStep;
  const CUdeviceptr address = allocate(size, CU_MEMORYTYPE_DEVICE);
  Allocation& allocation = state().allocations[address];
  allocation.context = nullptr;
  allocation.device = device;
  allocation.pool = pool;
  pool->used += size;
  pool->reserved = std::max(pool->reserved, inSteps(pool->used));
  return address;
}

}  // namespace

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return answer(pool, [&] { return defaultPool(device); });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return answer(pool, [&] { return state().pools.add({properties->location.id}); });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return call([&] { state().pools.remove(pool); });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
  return call([&] {
    uint64_t& reserved = state().pools[pool].reserved;
    reserved = std::min(reserved, inSteps(std::max(kept, pool->used)));
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return call([&] {
    require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    state().pools[pool].releaseThreshold = *static_cast<uint64_t*>(value);
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return answer(static_cast<uint64_t*>(value), [&] {
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return state().pools[pool].releaseThreshold;
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) return state().pools[pool].reserved;
    require(attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
    return state().pools[pool].used;
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  return answer(address, [&] {
    return allocateFrom(defaultPool(streamOf(stream).context->device), size, stream);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  return answer(address, [&] { return allocateFrom(pool, size, stream); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return call([&] {
    if (capture(stream, {CU_GRAPH_NODE_TYPE_MEM_FREE, takeNoTime})) return;
    const auto freed = state().allocations.extract(address);
    require(!freed.empty());
    if (freed.mapped().pool != nullptr) freed.mapped().pool->used -= freed.mapped().size;
  });
}

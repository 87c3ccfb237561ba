#include <algorithm>
#include <cstdlib>

#include "sim.h"

namespace sim {
namespace {

constexpr size_t kAlignment = 512;

size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

size_t freeBytes(CUdevice device) {
  size_t used = device == 0 ? state().graphBytes + state().keptGraphBytes : 0;
  for (const auto& [address, each] : state().allocations) {
    if (each.type == CU_MEMORYTYPE_DEVICE && !each.managed && each.device == device)
      used += each.size;
  }
  return kDeviceMemory - std::min(used, kDeviceMemory);
}

void release(CUdeviceptr address) {
  checkCaptureSafe();
  if (address == 0) return;
  waitForEnd(currentContext().busyUntil);
  require(state().allocations.erase(address) == 1);
}

void readAttribute(CUpointer_attribute attribute, void* value, const Allocation* allocation) {
  const bool known = allocation != nullptr;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    *static_cast<unsigned*>(value) = known ? allocation->type : 0;
  } else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
    *static_cast<unsigned*>(value) = known && allocation->managed ? 1 : 0;
  } else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *static_cast<int*>(value) = known ? allocation->device : CU_DEVICE_INVALID;
  } else if (attribute == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) {
    *static_cast<CUmemoryPool*>(value) = known ? allocation->pool : nullptr;
  } else {
    require(attribute == CU_POINTER_ATTRIBUTE_CONTEXT);
    *static_cast<CUcontext*>(value) = known ? allocation->context : nullptr;
  }
}

}  // namespace

CUdeviceptr allocate(size_t size, CUmemorytype type, bool managed) {
  checkCaptureSafe();
  require(size != 0);
  CUctx_st& context = currentContext();
  if (type != CU_MEMORYTYPE_HOST && !managed && size > freeBytes(context.device))
    state().keptGraphBytes = 0;
  require(type == CU_MEMORYTYPE_HOST || managed || size <= freeBytes(context.device),
          CUDA_ERROR_OUT_OF_MEMORY);
  const std::shared_ptr<void> storage(std::aligned_alloc(kAlignment, aligned(size)), std::free);
  require(storage != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
  const auto address = reinterpret_cast<CUdeviceptr>(storage.get());
  state().allocations[address] = {type, managed, &context, size, storage, context.device};
  return address;
}

const std::pair<const CUdeviceptr, Allocation>* allocationAt(CUdeviceptr address) {
  auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return nullptr;
  const auto& entry = *--after;
  return address - entry.first < entry.second.size ? &entry : nullptr;
}

}  // namespace sim

using namespace sim;

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return answer(address, [&] { return allocate(size, CU_MEMORYTYPE_DEVICE); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned /*elementSize*/) {
  return answer(address, [&] {
    *pitch = aligned(width);
    return allocate(*pitch * height, CU_MEMORYTYPE_DEVICE);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  return answer(address, [&] { return allocate(size, CU_MEMORYTYPE_DEVICE, true); });
}

CUresult cuMemAllocHost(void** address, size_t size) {
  return answer(address,
                [&] { return reinterpret_cast<void*>(allocate(size, CU_MEMORYTYPE_HOST)); });
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned /*flags*/) {
  return answer(address,
                [&] { return reinterpret_cast<void*>(allocate(size, CU_MEMORYTYPE_HOST)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call([&] { release(address); });
}

CUresult cuMemFreeHost(void* address) {
  return call([&] { release(reinterpret_cast<CUdeviceptr>(address)); });
}

CUresult cuMemHostRegister(void* start, size_t size, unsigned /*flags*/) {
  return call([&] {
    CUctx_st& context = currentContext();
    state().allocations[reinterpret_cast<CUdeviceptr>(start)] = {
        CU_MEMORYTYPE_HOST, false, &context, size, nullptr, context.device};
  });
}

CUresult cuMemHostUnregister(void* start) {
  return call([&] { release(reinterpret_cast<CUdeviceptr>(start)); });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return answer(free, [&] {
    *total = kDeviceMemory;
    return freeBytes(currentContext().device);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return call([&] {
    const auto* entry = allocationAt(address);
    for (unsigned i = 0; i < count; ++i) {
      readAttribute(attributes[i], values[i], entry != nullptr ? &entry->second : nullptr);
    }
  });
}

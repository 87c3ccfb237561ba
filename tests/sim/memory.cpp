#include <cstdlib>

#include "sim.h"

namespace sim {
namespace {

constexpr size_t kAlignment = 512;

size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

CUdeviceptr allocate(size_t size, CUmemorytype type, bool managed = false) {
  checkCaptureSafe();
  require(size != 0);
  const std::shared_ptr<void> storage(std::aligned_alloc(kAlignment, aligned(size)), std::free);
  require(storage != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
  const auto address = reinterpret_cast<CUdeviceptr>(storage.get());
  state().allocations[address] = {type, managed, &currentContext(), size, storage};
  return address;
}

void release(CUdeviceptr address) {
  checkCaptureSafe();
  waitUntil(busyUntil(currentContext()));
  require(state().allocations.erase(address) == 1);
}

void readAttribute(CUpointer_attribute attribute, void* value, const Allocation* allocation) {
  const bool known = allocation != nullptr;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    *static_cast<unsigned*>(value) = known ? allocation->type : 0;
  } else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
    *static_cast<unsigned*>(value) = known && allocation->managed ? 1 : 0;
  } else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *static_cast<int*>(value) = known ? allocation->context->device : CU_DEVICE_INVALID;
  } else {
    require(attribute == CU_POINTER_ATTRIBUTE_CONTEXT);
    *static_cast<CUcontext*>(value) = known ? allocation->context : nullptr;
  }
}

}  // namespace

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

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return call([&] {
    const auto* entry = allocationAt(address);
    for (unsigned i = 0; i < count; ++i) {
      readAttribute(attributes[i], values[i], entry != nullptr ? &entry->second : nullptr);
    }
  });
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  return answer(array, [&] {
    require(descriptor->Format == CU_AD_FORMAT_UNSIGNED_INT8 ||
            descriptor->Format == CU_AD_FORMAT_FLOAT);
    const size_t channelBytes = descriptor->Format == CU_AD_FORMAT_FLOAT ? 4 : 1;
    const size_t rowBytes = descriptor->Width * descriptor->NumChannels * channelBytes;
    const size_t rows =
        std::max<size_t>(descriptor->Height, 1) * std::max<size_t>(descriptor->Depth, 1);
    return state().arrays.add({*descriptor, rowBytes, std::vector<std::byte>(rowBytes * rows)});
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  return answer(descriptor, [&] { return state().arrays[array].descriptor; });
}

CUresult cuArrayDestroy(CUarray array) {
  return call([&] { state().arrays.remove(array); });
}

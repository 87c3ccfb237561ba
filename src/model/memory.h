#pragma once

#include <cupti.h>

#include <cstddef>

namespace tracecup::model {

// One end of a copy, or the target of a memset.
struct Memory {
  CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN;
  CUdevice device = CU_DEVICE_INVALID;  // If it is on a device, and the driver says which.
  CUcontext context = nullptr;

  bool isPageable() const { return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE; }
  bool isHost() const { return isPageable() || kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED; }
  bool isArray() const { return kind == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY; }
};

inline constexpr Memory kArrayMemory{CUPTI_ACTIVITY_MEMORY_KIND_ARRAY};

Memory memoryAt(CUdeviceptr address);
inline Memory memoryAt(const void* address) {
  return memoryAt(reinterpret_cast<CUdeviceptr>(address));
}

// Null unless the address is in a stream-ordered allocation.
CUmemoryPool poolAt(CUdeviceptr address);

// 0 if the format has no whole number of bytes an element.
size_t elementBytes(const CUDA_ARRAY3D_DESCRIPTOR& descriptor);
// 0 if the driver rejects the array, too.
size_t elementBytes(CUarray array);

}  // namespace tracecup::model

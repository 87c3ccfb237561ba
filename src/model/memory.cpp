#include "model/memory.h"

#include <array>

#include "driver/driver.h"

namespace tracecup::model {
namespace {

size_t channelBytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
    case CU_AD_FORMAT_UNORM_INT8X1:
    case CU_AD_FORMAT_UNORM_INT8X2:
    case CU_AD_FORMAT_UNORM_INT8X4:
    case CU_AD_FORMAT_SNORM_INT8X1:
    case CU_AD_FORMAT_SNORM_INT8X2:
    case CU_AD_FORMAT_SNORM_INT8X4:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1:
    case CU_AD_FORMAT_UNORM_INT16X2:
    case CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1:
    case CU_AD_FORMAT_SNORM_INT16X2:
    case CU_AD_FORMAT_SNORM_INT16X4:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      return 0;
  }
}

}  // namespace

Memory memoryAt(CUdeviceptr address) {
  unsigned type = 0;
  unsigned managed = 0;
  int device = CU_DEVICE_INVALID;
  CUcontext context = nullptr;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT};
  std::array<void*, attributes.size()> values{&type, &managed, &device, &context};
  if (driver::cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                                     address) != CUDA_SUCCESS) {
    return {};
  }
  if (managed != 0) return {CUPTI_ACTIVITY_MEMORY_KIND_MANAGED};
  if (type == CU_MEMORYTYPE_HOST) return {CUPTI_ACTIVITY_MEMORY_KIND_PINNED};
  if (type == CU_MEMORYTYPE_DEVICE) return {CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, device, context};
  return {CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
}

CUmemoryPool poolAt(CUdeviceptr address) {
  CUmemoryPool pool = nullptr;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
  void* value = &pool;
  driver::cuPointerGetAttributes(1, &attribute, &value, address);
  return pool;
}

size_t elementBytes(const CUDA_ARRAY3D_DESCRIPTOR& descriptor) {
  return channelBytes(descriptor.Format) * descriptor.NumChannels;
}

size_t elementBytes(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  if (driver::cuArray3DGetDescriptor(&descriptor, array) != CUDA_SUCCESS) return 0;
  return elementBytes(descriptor);
}

}  // namespace tracecup::model

#include "checkpoint/region.h"

#include "driver/error.h"

namespace tracecup::checkpoint {
namespace {

CUDA_MEMCPY3D shapeOf(const Region& region) {
  CUDA_MEMCPY3D copy{};
  copy.WidthInBytes = copy.srcPitch = copy.dstPitch = region.rowBytes;
  copy.Height = copy.srcHeight = copy.dstHeight = region.rows;
  copy.Depth = 1;
  return copy;
}

}  // namespace

Region Region::part(size_t skippedRows, size_t keptRows) const {
  Region part = *this;
  part.firstRow += skippedRows;
  part.rows = keptRows;
  return part;
}

void Region::copyTo(CUdeviceptr packed, CUmemorytype where) const {
  if (isLinear()) return driver::check(driver::cuMemcpyAsync(packed, address(), bytes(), nullptr));
  CUDA_MEMCPY3D copy = shapeOf(*this);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  copy.srcY = firstRow;
  copy.srcZ = slice;
  copy.dstMemoryType = where;
  copy.dstDevice = packed;
  copy.dstHost = reinterpret_cast<void*>(packed);
  driver::check(driver::cuMemcpy3DAsync(&copy, nullptr));
}

void Region::copyFrom(CUdeviceptr packed, CUmemorytype where) const {
  if (isLinear()) return driver::check(driver::cuMemcpyAsync(address(), packed, bytes(), nullptr));
  CUDA_MEMCPY3D copy = shapeOf(*this);
  copy.srcMemoryType = where;
  copy.srcDevice = packed;
  copy.srcHost = reinterpret_cast<const void*>(packed);
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array;
  copy.dstY = firstRow;
  copy.dstZ = slice;
  driver::check(driver::cuMemcpy3DAsync(&copy, nullptr));
}

}  // namespace tracecup::checkpoint

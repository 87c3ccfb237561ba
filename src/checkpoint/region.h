#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace tracecup::checkpoint {

// Some of the program's memory: a run of bytes, or rows of one slice of an array. A copy of it is
// packed, and lies at an address on the device or on the host.
struct Region {
  // Bytes are rows of one byte, so that both kinds are divided alike.
  static Region linear(CUdeviceptr address, size_t bytes, bool isOnHost) {
    return {.firstRow = address, .rows = bytes, .isOnHost = isOnHost};
  }

  size_t bytes() const { return rowBytes * rows; }
  bool isLinear() const { return array == nullptr; }
  CUdeviceptr address() const { return firstRow; }
  Region part(size_t skippedRows, size_t keptRows) const;
  bool operator==(const Region&) const = default;

  // Both queue a copy on the current context's legacy stream, and throw driver::Error.
  void copyTo(CUdeviceptr packed, CUmemorytype where) const;
  void copyFrom(CUdeviceptr packed, CUmemorytype where) const;

  CUarray array = nullptr;
  size_t slice = 0;
  uint64_t firstRow = 0;
  size_t rowBytes = 1;
  size_t rows = 0;
  bool isOnHost = false;
};

// A region, and where its copy is.
struct Piece {
  Region region;
  CUdeviceptr copy = 0;
  CUmemorytype where = CU_MEMORYTYPE_DEVICE;

  Piece part(size_t skippedRows, size_t keptRows) const {
    return {region.part(skippedRows, keptRows), copy + skippedRows * region.rowBytes, where};
  }
};

}  // namespace tracecup::checkpoint

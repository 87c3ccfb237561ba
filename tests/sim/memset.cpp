#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

constexpr int64_t kMemsetTime = 1500;

template <typename T>
CUresult fill(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height, CUstream stream,
              const char* name = __builtin_FUNCTION()) {
  const auto run = [=](int64_t start) {
    for (size_t y = 0; y < height; ++y)
      std::fill_n(reinterpret_cast<T*>(to + y * pitch), width, value);
    return start + kMemsetTime;
  };
  const auto body = [&] {
    if (width * height == 0) return;
    require(allocationAt(to + (height - 1) * pitch + width * sizeof(T) - 1) != nullptr);
    submit(stream, {CU_GRAPH_NODE_TYPE_MEMSET, run});
  };
  return call(body, Needs::kInit, name);
}

}  // namespace

CUresult cuMemsetD8(CUdeviceptr to, uint8_t v, size_t n) { return fill(to, 0, v, n, 1, nullptr); }
CUresult cuMemsetD16(CUdeviceptr to, uint16_t v, size_t n) { return fill(to, 0, v, n, 1, nullptr); }
CUresult cuMemsetD32(CUdeviceptr to, uint32_t v, size_t n) { return fill(to, 0, v, n, 1, nullptr); }
CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t v, size_t n, CUstream s) {
  return fill(to, 0, v, n, 1, s);
}
CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t v, size_t n, CUstream s) {
  return fill(to, 0, v, n, 1, s);
}
CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t v, size_t n, CUstream s) {
  return fill(to, 0, v, n, 1, s);
}
CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, uint8_t v, size_t w, size_t h) {
  return fill(to, pitch, v, w, h, nullptr);
}
CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, uint16_t v, size_t w, size_t h) {
  return fill(to, pitch, v, w, h, nullptr);
}
CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, uint32_t v, size_t w, size_t h) {
  return fill(to, pitch, v, w, h, nullptr);
}
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t v, size_t w, size_t h,
                           CUstream s) {
  return fill(to, pitch, v, w, h, s);
}
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t v, size_t w, size_t h,
                            CUstream s) {
  return fill(to, pitch, v, w, h, s);
}
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t v, size_t w, size_t h,
                            CUstream s) {
  return fill(to, pitch, v, w, h, s);
}

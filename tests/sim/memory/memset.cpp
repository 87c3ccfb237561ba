#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

template <typename T>
CUresult fill(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height, CUstream stream,
              const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    if (width * height == 0) return;
    submit(stream, doneAhead(stream, fillNode({to, pitch, value, sizeof(T), width, height})));
  };
  return call(body, Needs::kInit, name);
}

}  // namespace

CUgraphNode_st sim::fillNode(const CUDA_MEMSET_NODE_PARAMS& p) {
  constexpr int64_t kMemsetTime = 1500;
  require(allocationAt(p.dst + (p.height - 1) * p.pitch + p.width * p.elementSize - 1) != nullptr);
  const auto run = [p](int64_t start) {
    for (size_t y = 0; y < p.height; ++y) {
      auto* row = reinterpret_cast<uint8_t*>(p.dst + y * p.pitch);
      const auto fillRow = [&]<typename T>(T value) {
        std::fill_n(reinterpret_cast<T*>(row), p.width, value);
      };
      if (p.elementSize == 1) fillRow(static_cast<uint8_t>(p.value));
      if (p.elementSize == 2) fillRow(static_cast<uint16_t>(p.value));
      if (p.elementSize == 4) fillRow(p.value);
    }
    return start + kMemsetTime;
  };
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET, .run = run, .fill = p};
}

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

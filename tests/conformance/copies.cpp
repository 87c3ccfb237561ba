#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

struct Places : support::Workspace {
  Places() {
    REQUIRE(cuMemAllocManaged(&managed, kBytes, CU_MEM_ATTACH_GLOBAL));
    const CUDA_ARRAY3D_DESCRIPTOR line{1024, 0, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0};
    const CUDA_ARRAY3D_DESCRIPTOR box{64, 8, 4, CU_AD_FORMAT_FLOAT, 1, 0};
    REQUIRE(cuArray3DCreate(&array, &line));
    REQUIRE(cuArray3DCreate(&otherArray, &line));
    REQUIRE(cuArray3DCreate(&volume, &box));
  }

  CUdeviceptr otherDevice = device + kBytes / 2;
  CUdeviceptr pinnedAddress = reinterpret_cast<CUdeviceptr>(pinned);
  CUdeviceptr pageableAddress = reinterpret_cast<CUdeviceptr>(pageable.data());
  CUdeviceptr managed = 0;
  CUarray array = nullptr;
  CUarray otherArray = nullptr;
  CUarray volume = nullptr;
};

void linearCopies(Places& p) {
  STEP(cuMemcpyHtoD(p.device, p.pageable.data(), 100));
  STEP(cuMemcpyHtoD(p.device, p.pageable.data(), p.kBytes));
  STEP(cuMemcpyHtoD(p.device, p.pinned, 101));
  STEP(cuMemcpyDtoH(p.pageable.data(), p.device, 102));
  STEP(cuMemcpyDtoH(p.pinned, p.device, 103));
  STEP(cuMemcpyDtoD(p.otherDevice, p.device, 104));
  STEP(cuMemcpyHtoDAsync(p.device, p.pageable.data(), 105, p.stream));
  STEP(cuMemcpyHtoDAsync(p.device, p.pinned, 106, p.stream));
  STEP(cuMemcpyDtoHAsync(p.pageable.data(), p.device, 107, p.stream));
  STEP(cuMemcpyDtoHAsync(p.pinned, p.device, 108, nullptr));
  STEP(cuMemcpyDtoDAsync(p.otherDevice, p.device, 109, p.stream));
  STEP(cuMemcpyPeer(p.otherDevice, p.context, p.device, p.context, 110));
  STEP(cuMemcpyPeerAsync(p.otherDevice, p.context, p.device, p.context, 111, p.stream));
  STEP(cuMemcpyHtoD(p.device, p.pinned, 0));
  STEP(cuMemcpyHtoD(0, p.pinned, 16));
  auto* perThreadCopy = support::perThreadVariant("cuMemcpyHtoD", cuMemcpyHtoD);
  auto* perThreadAsyncCopy = support::perThreadVariant("cuMemcpyAsync", cuMemcpyAsync);
  STEP(perThreadCopy(p.device, p.pinned, 112));
  STEP(perThreadAsyncCopy(p.otherDevice, p.device, 113, nullptr));
}

void unifiedCopies(Places& p) {
  const std::array<std::pair<std::string, CUdeviceptr>, 4> places{{{"device", p.device},
                                                                   {"pinned", p.pinnedAddress},
                                                                   {"pageable", p.pageableAddress},
                                                                   {"managed", p.managed}}};
  for (const auto& from : places) {
    for (const auto& to : places) {
      const std::string route = from.first + " to " + to.first;
      runStep("cuMemcpy " + route, [&] { return cuMemcpy(to.second + 4096, from.second, 200); });
      runStep("cuMemcpyAsync " + route,
              [&] { return cuMemcpyAsync(to.second + 4096, from.second, 201, p.stream); });
    }
  }
}

void arrayCopies(Places& p) {
  STEP(cuMemcpyHtoA(p.array, 0, p.pageable.data(), 300));
  STEP(cuMemcpyAtoH(p.pageable.data(), p.array, 0, 301));
  STEP(cuMemcpyDtoA(p.array, 0, p.device, 302));
  STEP(cuMemcpyAtoD(p.device, p.array, 0, 303));
  STEP(cuMemcpyAtoA(p.otherArray, 0, p.array, 0, 304));
  STEP(cuMemcpyHtoAAsync(p.array, 0, p.pinned, 305, p.stream));
  STEP(cuMemcpyAtoHAsync(p.pinned, p.array, 0, 306, p.stream));
}

template <typename Descriptor>
Descriptor pinnedToDevice(const Places& p) {
  Descriptor d{};
  d.srcMemoryType = CU_MEMORYTYPE_HOST;
  d.srcHost = p.pinned;
  d.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  d.dstDevice = p.device;
  d.srcPitch = d.dstPitch = 512;
  d.WidthInBytes = 64;
  d.Height = 5;
  if constexpr (requires { d.Depth; }) {
    d.srcHeight = d.dstHeight = 8;
    d.Depth = 3;
  }
  return d;
}

void pitchedCopies(Places& p) {
  const auto plane = pinnedToDevice<CUDA_MEMCPY2D>(p);
  STEP(cuMemcpy2D(&plane));
  STEP(cuMemcpy2DUnaligned(&plane));
  STEP(cuMemcpy2DAsync(&plane, p.stream));
  STEP(cuMemcpy2D(nullptr));
  const auto box = pinnedToDevice<CUDA_MEMCPY3D>(p);
  STEP(cuMemcpy3D(&box));
  STEP(cuMemcpy3DAsync(&box, p.stream));
  auto intoArray = box;
  intoArray.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  intoArray.dstArray = p.volume;
  STEP(cuMemcpy3D(&intoArray));
  auto peer = pinnedToDevice<CUDA_MEMCPY3D_PEER>(p);
  peer.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  peer.srcDevice = p.otherDevice;
  peer.srcContext = peer.dstContext = p.context;
  STEP(cuMemcpy3DPeer(&peer));
  STEP(cuMemcpy3DPeerAsync(&peer, p.stream));
}

#if TRACECUP_HAS(cuMemcpyBatchAsync)
void batchedCopies(Places& p) {
  std::array to{p.device, p.device + 1024, p.device + 2048};
  std::array<size_t, 3> sizes{100, 200, 300};
  CUmemcpyAttributes attributes{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  size_t first = 0;
  const auto batchFrom = [&](CUdeviceptr a, CUdeviceptr b, CUdeviceptr c) {
    std::array from{a, b + 1024, c + 2048};
    return cuMemcpyBatchAsync(to.data(), from.data(), sizes.data(), 3, &attributes, &first, 1,
                              p.stream);
  };
  STEP(batchFrom(p.pinnedAddress, p.pinnedAddress, p.pinnedAddress));
  STEP(batchFrom(p.otherDevice, p.otherDevice, p.otherDevice));
  STEP(batchFrom(p.pinnedAddress, p.otherDevice, p.pinnedAddress));

  std::array<CUDA_MEMCPY3D_BATCH_OP, 2> boxes{};
  for (size_t i = 0; i < boxes.size(); ++i) {
    boxes[i].src.type = boxes[i].dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
    boxes[i].src.op.ptr.ptr = p.pinnedAddress + i * 4096;
    boxes[i].dst.op.ptr.ptr = p.device + i * 4096;
    boxes[i].extent = {16, 4, 2};
    boxes[i].srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  }
  STEP(cuMemcpy3DBatchAsync(boxes.size(), boxes.data(), 0, p.stream));
}
#endif

void copies() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_DRIVER,
               CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  Places places;
  linearCopies(places);
  unifiedCopies(places);
  arrayCopies(places);
  pitchedCopies(places);
#if TRACECUP_HAS(cuMemcpyBatchAsync)
  batchedCopies(places);
#endif
}

void memsets() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_DRIVER,
               CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  Places p;
  STEP(cuMemsetD8(p.device, 0xA1, 100));
  STEP(cuMemsetD16(p.device, 0xA1B2, 100));
  STEP(cuMemsetD32(p.device, 0xA1B2C3D4, 100));
  STEP(cuMemsetD8Async(p.device + 1, 1, 100'001, p.stream));
  STEP(cuMemsetD16Async(p.device, 2, 101, p.stream));
  STEP(cuMemsetD32Async(p.device, 3, 101, nullptr));
  STEP(cuMemsetD2D8(p.device, 512, 4, 10, 3));
  STEP(cuMemsetD2D16(p.device, 512, 5, 10, 3));
  STEP(cuMemsetD2D32(p.device, 512, 6, 10, 3));
  STEP(cuMemsetD2D8Async(p.device, 512, 7, 10, 3, p.stream));
  STEP(cuMemsetD2D16Async(p.device, 512, 8, 10, 3, p.stream));
  STEP(cuMemsetD2D32Async(p.device, 512, 9, 10, 3, p.stream));
  STEP(cuMemsetD8(p.managed, 1, 64));
  STEP(cuMemsetD8(p.pinnedAddress, 1, 64));
  STEP(cuMemsetD8Async(p.pinnedAddress, 1, 64, p.stream));
  STEP(cuMemsetD8(p.device, 1, 0));
  STEP(cuMemsetD8(0, 1, 64));
  auto* perThreadMemset = support::perThreadVariant("cuMemsetD8", cuMemsetD8);
  STEP(perThreadMemset(p.device, 1, 65));
}

const Scenario kCopies("copies", copies);
const Scenario kMemsets("memsets", memsets);

}  // namespace
}  // namespace conformance

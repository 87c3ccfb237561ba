#include "account.h"
#include "describe/describe.h"
#include "support/memories.h"

namespace conformance {
namespace {

template <typename Handle>
Handle* subjectAs() {
  return reinterpret_cast<Handle*>(&subject);
}

void hostMemory() {
  alignas(4096) static std::array<char, 8192> registered;
  STEP(cuMemAllocHost(subjectAs<void*>(), 3000));
  STEP(cuMemFreeHost(*subjectAs<void*>()));
  STEP(cuMemHostAlloc(subjectAs<void*>(), 3001, CU_MEMHOSTALLOC_PORTABLE));
  STEP(cuMemFreeHost(*subjectAs<void*>()));
  *subjectAs<void*>() = registered.data();
  STEP(cuMemHostRegister(registered.data(), registered.size(), 0));
  STEP(cuMemHostUnregister(registered.data()));
}

void arrays() {
  const CUDA_ARRAY_DESCRIPTOR flat{64, 8, CU_AD_FORMAT_FLOAT, 1};
  const CUDA_ARRAY3D_DESCRIPTOR box{64, 8, 4, CU_AD_FORMAT_FLOAT, 2, 0};
  STEP(cuArrayCreate(subjectAs<CUarray>(), &flat));
  STEP(cuArrayDestroy(*subjectAs<CUarray>()));
  STEP(cuArray3DCreate(subjectAs<CUarray>(), &box));
  STEP(cuArrayDestroy(*subjectAs<CUarray>()));
  STEP(cuMipmappedArrayCreate(subjectAs<CUmipmappedArray>(), &box, 2));
  STEP(cuMipmappedArrayDestroy(*subjectAs<CUmipmappedArray>()));
}

void mappedMemory() {
  constexpr size_t kBytes = support::kMappingBytes;
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle handle = 0;
  STEP(cuMemAddressReserve(&subject, kBytes, 0, 0, 0));
  STEP(cuMemCreate(&handle, kBytes, &properties, 0));
  STEP(cuMemMap(subject, kBytes, 0, handle, 0));
  STEP(cuMemUnmap(subject, kBytes));
  STEP(cuMemRelease(handle));
  STEP(cuMemAddressFree(subject, kBytes));
}

void memory() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMORY2});
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  size_t pitch = 0;
  REQUIRE(cuInit(0));
  STEP(cuCtxCreate(&context, nullptr, 0, 0));
  STEP(cuMemAlloc(&subject, 1000));
  STEP(cuMemFree(subject));
  STEP(cuMemFree(0));
  STEP(cuMemAllocPitch(&subject, &pitch, 100, 7, 4));
  STEP(cuMemFree(subject));
  STEP(cuMemAllocManaged(&subject, 2000, CU_MEM_ATTACH_GLOBAL));
  STEP(cuMemFree(subject));
  hostMemory();
  arrays();
  mappedMemory();
  subject = 1;
  STEP(cuModuleLoadData(&module, support::kVariablesPtx));
  STEP(cuModuleUnload(module));
  STEP(cuMemAlloc(&subject, 1001));
  STEP(cuCtxDestroy(context));
}

void pools() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_MEMORY_POOL});
  support::Workspace w;
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemoryPool pool = nullptr;
  uint64_t threshold = uint64_t{1} << 30U;
  STEP(cuMemPoolCreate(&pool, &properties));
  STEP(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  STEP(cuMemAllocFromPoolAsync(&subject, 4096, pool, w.stream));
  STEP(cuMemFreeAsync(subject, w.stream));
  STEP(cuMemPoolTrimTo(pool, 1024));
  STEP(cuMemPoolTrimTo(pool, 0));
  STEP(cuMemPoolDestroy(pool));
  forgetLabels("pool");
  STEP(cuDeviceGetDefaultMemPool(&pool, 0));
  STEP(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  STEP(cuMemAllocAsync(&subject, 8192, nullptr));
  STEP(cuMemFree(subject));
  STEP(cuMemAllocAsync(&subject, 8192, w.stream));
  STEP(cuMemFreeAsync(subject, nullptr));
  const auto whileCapturing = [&] {
    CUgraph graph = nullptr;
    REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuMemAllocAsync(&subject, 4096, w.stream));
    REQUIRE(cuMemFreeAsync(subject, w.stream));
    return cuStreamEndCapture(w.stream, &graph);
  };
  STEP(whileCapturing());
}

const Scenario kMemory("memory", memory);
const Scenario kPools("pools", pools);

}  // namespace
}  // namespace conformance

#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void launchWithAttributes(support::Workspace& w) {
  CUlaunchAttribute attribute{};
  CUlaunchConfig config{4, 2, 1, 32, 1, 1, 0, w.stream, &attribute, 0};
  const auto launchEx = [&] {
    return cuLaunchKernelEx(&config, w.incrementKernel, w.arguments(), nullptr);
  };
  const auto plain = launchEx;
  STEP(plain());
  config.numAttrs = 1;
  const auto with = [&](CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
    attribute.id = id;
    attribute.value = value;
    return launchEx();
  };
  STEP(with(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {.clusterDim = {2, 1, 1}}));
  STEP(with(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            {.programmaticStreamSerializationAllowed = 1}));
#if TRACECUP_HAS(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
  STEP(with(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, {.sharedMemCarveout = 25}));
#endif
  STEP(with(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}));
  STEP(cuLaunchKernelEx(nullptr, w.incrementKernel, w.arguments(), nullptr));
}

void launchLegacy(support::Workspace& w) {
  CUfunction f = w.incrementKernel;
  REQUIRE(cuFuncSetBlockShape(f, 8, 2, 1));
  REQUIRE(cuFuncSetSharedSize(f, 64));
  REQUIRE(cuParamSetv(f, 0, &w.device, sizeof w.device));
  REQUIRE(cuParamSetv(f, sizeof w.device, &w.count, sizeof w.count));
  REQUIRE(cuParamSetSize(f, sizeof w.device + sizeof w.count));
  STEP(cuLaunch(f));
  STEP(cuLaunchGrid(f, 3, 2));
  STEP(cuLaunchGridAsync(f, 5, 1, w.stream));
}

void launches() {
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_DRIVER});
  watchDomains({CUPTI_CB_DOMAIN_DRIVER_API});
  support::Workspace w;
  CUfunction f = w.incrementKernel;
  const auto launch = [&](auto* function, CUfunction kernel, unsigned threads, unsigned shared,
                          CUstream stream) {
    return function(kernel, 2, 3, 4, threads, 2, 1, shared, stream, w.arguments(), nullptr);
  };
  STEP(launch(cuLaunchKernel, f, 32, 0, nullptr));
  STEP(launch(cuLaunchKernel, f, 32, 128, w.stream));
  STEP(launch(cuLaunchKernel, f, 32, 0, CU_STREAM_LEGACY));
  STEP(launch(cuLaunchKernel, f, 32, 0, CU_STREAM_PER_THREAD));
  auto* perThread = support::perThreadVariant("cuLaunchKernel", cuLaunchKernel);
  STEP(launch(perThread, f, 32, 0, nullptr));
  STEP(launch(cuLaunchKernel, f, 4096, 0, w.stream));
  launchWithAttributes(w);
  STEP(cuLaunchCooperativeKernel(f, 2, 1, 1, 32, 1, 1, 0, w.stream, w.arguments()));
  CUDA_LAUNCH_PARAMS part{f, 2, 1, 1, 32, 1, 1, 0, w.stream, w.arguments()};
  STEP(cuLaunchCooperativeKernelMultiDevice(&part, 1, 0));
  launchLegacy(w);

  REQUIRE(cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60'000));
  REQUIRE(cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 50));
  STEP(launch(cuLaunchKernel, f, 32, 60'000, w.stream));
  STEP(launch(cuLaunchKernel, f, 32, 16, w.stream));

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  REQUIRE(cuLibraryLoadData(&library, tracecup::demo::kKernels, nullptr, nullptr, 0, nullptr,
                            nullptr, 0));
  REQUIRE(cuLibraryGetKernel(&kernel, library, "increment"));
  STEP(launch(cuLaunchKernel, reinterpret_cast<CUfunction>(kernel), 32, 0, w.stream));

  const auto captured = [&] {
    CUgraph graph = nullptr;
    size_t nodes = 0;
    REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(launch(cuLaunchKernel, f, 32, 0, w.stream));
    REQUIRE(cuStreamEndCapture(w.stream, &graph));
    REQUIRE(cuGraphGetNodes(graph, nullptr, &nodes));
    return nodes;
  };
  STEP(captured());
}

const Scenario kLaunches("launches", launches);

}  // namespace
}  // namespace conformance

// The kinds that few clients enable, and the fields that take a question to the driver.
#include <chrono>
#include <cstdlib>
#include <thread>

#include "account.h"
#include "describe/describe.h"
#include "support/memories.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void environment() {
  const support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_ENVIRONMENT});
  const auto waitForSamples = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));
    return 0;
  };
  STEP(waitForSamples());
}

void functions() {
  support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_FUNCTION));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MODULE));
  STEP(cuModuleLoadData(&w.module, tracecup::demo::kKernels));
  STEP(cuModuleGetFunction(&w.spinKernel, w.module, "spin"));
  const auto firstLaunch = [&] { return w.spin(0); };
  STEP(firstLaunch());
  STEP(w.spin(0));
}

void deviceAttributes() {
  const support::Workspace w;
  recordKinds({});
  STEP(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE));
}

void compilations() {
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // NOLINT(concurrency-mt-unsafe)
  const support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_JIT, CUPTI_ACTIVITY_KIND_DRIVER});
  CUmodule module = nullptr;
  STEP(cuModuleLoadData(&module, support::kVariablesPtx));
  STEP(cuModuleLoad(&module, "/no/such/file"));
}

void streamAttributes() {
  const support::Workspace w;
  watchResources(watchDomains({CUPTI_CB_DOMAIN_DRIVER_API}),
                 {CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED});
  const CUstreamAttrValue window{.accessPolicyWindow{
      .base_ptr = reinterpret_cast<void*>(w.device), .num_bytes = 4096, .hitRatio = 1}};
  const CUstreamAttrValue policy{.syncPolicy = CU_SYNC_POLICY_YIELD};
  STEP(cuStreamSetAttribute(w.stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &window));
  STEP(cuStreamSetAttribute(w.stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &policy));
}

void kernelLimits() {
  support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  describesLimits = true;
  const auto inClustersOf = [&](unsigned width) {
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                              .value{.clusterDim{width, 1, 1}}};
    const CUlaunchConfig config{4, 1, 1, 1, 1, 1, 0, w.stream, &cluster, 1};
    int active = 0;
    REQUIRE(cuOccupancyMaxActiveClusters(&active, w.incrementKernel, &config));
    subject = active;
    return cuLaunchKernelEx(&config, w.incrementKernel, w.arguments(), nullptr);
  };
  STEP(w.spin(0));
  REQUIRE(cuFuncSetCacheConfig(w.spinKernel, CU_FUNC_CACHE_PREFER_SHARED));
  STEP(w.spin(0));
  REQUIRE(cuFuncSetCacheConfig(w.spinKernel, CU_FUNC_CACHE_PREFER_L1));
  STEP(w.spin(0));
  STEP(inClustersOf(2));
  STEP(inClustersOf(4));
}

const Scenario kEnvironment("environment", environment);
const Scenario kFunctions("functions", functions);
const Scenario kDeviceAttributes("device_attributes", deviceAttributes);
const Scenario kCompilations("compilations", compilations);
const Scenario kStreamAttributes("stream_attributes", streamAttributes);
const Scenario kKernelLimits("kernel_limits", kernelLimits);

}  // namespace
}  // namespace conformance

// What came after CUPTI 13.0. These accounts are of the newest CUPTI.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include "account.h"
#include "describe/describe.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void doNothing(void* /*unused*/) {}

void hostFunctions() {
  const support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_DRIVER});
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_HOST_LAUNCH));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE));
  STEP(cuLaunchHostFunc(w.stream, doNothing, nullptr));
  CUgraph graph = nullptr;
  CUgraphExec ofHostNode = nullptr;
  REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REQUIRE(cuLaunchHostFunc(w.stream, doNothing, nullptr));
  REQUIRE(cuStreamEndCapture(w.stream, &graph));
  REQUIRE(cuGraphInstantiateWithFlags(&ofHostNode, graph, 0));
  STEP(cuGraphLaunch(ofHostNode, w.stream));
}

void greenShares() {
  const support::Workspace w;
  recordKinds({});
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GREEN_CONTEXT));
  CUdevResource whole{};
  CUdevResource share{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  REQUIRE(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  REQUIRE(cuDevSmResourceSplitByCount(&share, &groups, &whole, nullptr, 0, 16));
  REQUIRE(cuDevResourceGenerateDesc(&description, &share, 1));
  STEP(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
}

void priorities() {
  const support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  describesPriority = true;
  CUstream urgent = nullptr;
  REQUIRE(cuStreamCreateWithPriority(&urgent, CU_STREAM_NON_BLOCKING, -2));
  STEP(w.spin(0));
  STEP(w.spin(0, urgent));
}

void eventTimes() {
  const support::Workspace w;
  recordKinds({CUPTI_ACTIVITY_KIND_CUDA_EVENT});
  CUevent event = nullptr;
  REQUIRE(cuEventCreate(&event, CU_EVENT_DEFAULT));
  STEP(cuptiActivityEnableCudaEventDeviceTimestamps(1));
  STEP(w.spin(100'000) + cuEventRecord(event, w.stream));
}

const Scenario kHostFunctions("host_functions", hostFunctions);
const Scenario kGreenShares("green_shares", greenShares);
const Scenario kPriorities("priorities", priorities);
const Scenario kEventTimes("event_times", eventTimes);

}  // namespace
}  // namespace conformance
#endif

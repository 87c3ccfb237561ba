#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void synchronization() {
  recordKinds({CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, CUPTI_ACTIVITY_KIND_CUDA_EVENT,
               CUPTI_ACTIVITY_KIND_DRIVER});
  watchDomains({CUPTI_CB_DOMAIN_SYNCHRONIZE, CUPTI_CB_DOMAIN_DRIVER_API});
  support::Workspace w;
  CUevent event = nullptr;
  CUevent unused = nullptr;
  REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  REQUIRE(cuEventCreate(&unused, CU_EVENT_DEFAULT));
  STEP(cuCtxSynchronize());
#if TRACECUP_HAS(cuCtxSynchronize_v2_params)
  STEP(cuCtxSynchronize_v2(w.context));
#endif
  STEP(cuStreamSynchronize(w.stream));
  STEP(cuStreamSynchronize(nullptr));
  STEP(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  STEP(cuStreamQuery(w.stream));
  STEP(cuEventRecord(event, w.stream));
  STEP(cuEventSynchronize(event));
  STEP(cuEventRecordWithFlags(event, nullptr, 0));
  STEP(cuEventQuery(event));
  STEP(cuStreamWaitEvent(w.stream, event, 0));
  STEP(cuEventSynchronize(unused));
  STEP(cuMemcpyDtoH(w.pinned, w.device, 4));
  const auto queryRunningWork = [&] {
    REQUIRE(w.spin(200'000'000));
    REQUIRE(cuEventRecord(event, w.stream));
    cuEventQuery(event);
    return cuStreamQuery(w.stream);
  };
  STEP(queryRunningWork());
  STEP(cuptiActivityEnableAllSyncRecords(0));
  STEP(queryRunningWork());
  STEP(cuStreamQuery(w.stream));
  const auto whileCapturing = [&] {
    CUgraph graph = nullptr;
    REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuEventRecord(event, w.stream));
    REQUIRE(cuStreamWaitEvent(w.stream, event, 0));
    return cuStreamEndCapture(w.stream, &graph);
  };
  STEP(whileCapturing());
}

const Scenario kSynchronization("synchronization", synchronization);

}  // namespace
}  // namespace conformance

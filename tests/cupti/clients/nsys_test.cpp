// The calls of Nsight Systems, which gives up if one of them fails.
#include <unistd.h>

#include <set>

#include "cupti/clients/client_calls.h"
#include "cupti/clients/workload.h"

// NVIDIA's library exports it, and no header declares it.
extern "C" CUptiResult cuptiActivityEnableRawTimestamps(uint8_t mode);

namespace {

using Events = std::multiset<std::string>;
using WholeGraph = CUpti_ActivityGraphTrace2;

// GPU times are estimates, and what matters here is which clock they are on.
constexpr uint64_t kSlack = kMillisecond;

class Nsys : public testing::Test {
 protected:
  // It starts inside cuInit, before any context exists.
  void start(bool wholeGraphs) {
    ASSERT_OK(cuInit(0));
    startTicks_ = ticks();
    startGpuTime_ = simGlobalTimer();
    chooseClocks();
    inbox.emplace();
    enableCallbacks();
    enableKinds(wholeGraphs);
    silenceQueries();
    CUpti_ActivityUnifiedMemoryCounterConfig counter{
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1};
    // It reports this refusal, and goes on.
    EXPECT_EQ(cuptiActivityConfigureUnifiedMemoryCounter(&counter, 1), CUPTI_ERROR_NOT_SUPPORTED);
  }

  // Each event is "call work".
  Events profile(Workload& workload) {
    Workload::launch();
    workload.upload();
    workload.captureGraph();
    workload.launchGraph();
    EXPECT_OK(cuptiActivityFlushAll(0));
    Workload::synchronize();
    EXPECT_OK(cuptiGetContextId(workload.workspace.context, &context_));
    EXPECT_EQ(droppedRecords(), 0);
    EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));

    readCalls(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
    readCalls(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
    Events events;
    for (const auto& kernel : inbox->delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
      events.insert(joined(kernel, kernel.name));
    }
    for (const auto& copy : inbox->delivered<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY)) {
      events.insert(joined(copy, "copy"));
    }
    for (const auto& graph : inbox->delivered<WholeGraph>(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) {
      EXPECT_EQ(graph.graphId, idOf(workload.executable));
      events.insert(joined(graph, "graph"));
    }
    return events;
  }

  std::optional<Inbox> inbox;
  std::multiset<CUpti_CallbackId> resourceCallbacks;

 private:
  void chooseClocks() {
    EXPECT_OK(cuptiActivityFlushPeriod(0));
    EXPECT_EQ(cuptiActivityEnableRawTimestamps(255), CUPTI_ERROR_INVALID_PARAMETER);
    listener_.emplace([this](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void*) {
      if (domain == CUPTI_CB_DOMAIN_RESOURCE) resourceCallbacks.insert(id);
    });
    EXPECT_OK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
    EXPECT_OK(cuptiActivityRegisterTimestampCallback(ticks));
    EXPECT_OK(cuptiActivityEnableRawTimestamps(1));
    EXPECT_OK(cuptiActivityEnableRawTimestamps(2));
  }

  void enableCallbacks() {
    setCallbacks(true, *listener_, CUPTI_CB_DOMAIN_DRIVER_API,
                 idsNamed(CUPTI_CB_DOMAIN_DRIVER_API, {"cuProfilerStart", "cuProfilerStop"}));
    setCallbacks(true, *listener_, CUPTI_CB_DOMAIN_RUNTIME_API,
                 idsNamed(CUPTI_CB_DOMAIN_RUNTIME_API, {"cudaDeviceReset", "cudaThreadExit"}));
    setCallbacks(true, *listener_, CUPTI_CB_DOMAIN_RESOURCE,
                 {CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, CUPTI_CBID_RESOURCE_GRAPH_CREATED,
                  CUPTI_CBID_RESOURCE_GRAPH_CLONED, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                  CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_MODULE_LOADED});
  }

  static void enableKinds(bool wholeGraphs) {
    setFlagAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, true);
    setFlagAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, true);
    for (const CUpti_ActivityKind kind :
         {CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_STREAM}) {
      EXPECT_OK(cuptiActivityEnableAndDump(kind));
    }
    if (wholeGraphs) {
      EXPECT_OK(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
      EXPECT_OK(cuptiActivityEnableDeviceGraph(1));
    }
    Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                   CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_RUNTIME,
                   CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_OVERHEAD,
                   CUPTI_ACTIVITY_KIND_OPENACC_DATA, CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH,
                   CUPTI_ACTIVITY_KIND_OPENACC_OTHER, CUPTI_ACTIVITY_KIND_CUDA_EVENT});
    EXPECT_EQ(cuptiActivityEnableCudaEventDeviceTimestamps(0),
              TRACECUP_HAS_NEWEST_CUPTI ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED);
    Inbox::enable({CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                   CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API, CUPTI_ACTIVITY_KIND_JIT});
  }

  static void silenceQueries() {
    for (const CUpti_CallbackId id : idsNamed(
             CUPTI_CB_DOMAIN_DRIVER_API,
             {"cuDriverGet", "cuDeviceGet", "cuCtxGet", "cuModuleGet", "cuEventElapsedTime"})) {
      EXPECT_OK(cuptiActivityEnableDriverApi(id, 0));
    }
    for (const CUpti_CallbackId id : idsNamed(
             CUPTI_CB_DOMAIN_RUNTIME_API, {"cudaDriverGet", "cudaGet", "cudaEventElapsedTime"})) {
      EXPECT_OK(cuptiActivityEnableRuntimeApi(id, 0));
    }
  }

  // Calls stay on the client's clock.
  void readCalls(CUpti_ActivityKind kind, CUpti_CallbackDomain api) {
    for (const Call& call : inbox->delivered<Call>(kind)) {
      const char* name = "";
      EXPECT_OK(cuptiGetCallbackName(api, call.cbid, &name));
      EXPECT_STRNE(name, "cuModuleGetFunction");
      EXPECT_EQ(call.threadId, gettid()) << name;
      EXPECT_TRUE(startTicks_ <= call.start && call.end <= ticks()) << name;
      callNames_[call.correlationId] = name;
    }
  }

  // It converts the GPU's clock itself.
  template <typename Record>
  std::string joined(const Record& work, const std::string& name) {
    EXPECT_EQ(work.contextId, context_) << name;
    EXPECT_GE(work.start + kSlack, startGpuTime_) << name;
    EXPECT_LT(work.start, work.end) << name;
    EXPECT_LE(work.end, simGlobalTimer() + kSlack) << name;
    return callNames_[work.correlationId] + " " + name;
  }

  std::optional<Listener> listener_;
  uint64_t startTicks_ = 0;
  uint64_t startGpuTime_ = 0;
  uint32_t context_ = 0;
  std::map<uint32_t, std::string> callNames_;
};

TEST_F(Nsys, GetsAGraphAsOneRecordOnTheGpusClock) {
  start(true);
  Workload workload;
  EXPECT_EQ(profile(workload),
            (Events{"cudaLaunchKernel_v7000 spin", "cuMemcpyHtoD_v2 copy", "cuGraphLaunch graph"}));
}

TEST_F(Nsys, GetsEachNodeOnTheGpusClock) {
  start(false);
  Workload workload;
  EXPECT_EQ(profile(workload),
            (Events{"cudaLaunchKernel_v7000 spin", "cuMemcpyHtoD_v2 copy",
                    "cuGraphLaunch increment", "cuGraphLaunch spin", "cuGraphLaunch copy"}));
}

TEST_F(Nsys, IsToldOfTheResourcesThatWorkRefersTo) {
  start(true);
  Workload workload;
  profile(workload);
  EXPECT_EQ(resourceCallbacks.count(CUPTI_CBID_RESOURCE_CONTEXT_CREATED), 1);
  EXPECT_EQ(resourceCallbacks.count(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED), 1);
  EXPECT_TRUE(resourceCallbacks.contains(CUPTI_CBID_RESOURCE_GRAPH_CREATED));
  EXPECT_TRUE(resourceCallbacks.contains(CUPTI_CBID_RESOURCE_MODULE_LOADED));

  const auto graphs = inbox->delivered<WholeGraph>(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  const auto contexts = inbox->delivered<CUpti_ActivityContext3>(CUPTI_ACTIVITY_KIND_CONTEXT);
  ASSERT_EQ(graphs.size(), 1);
  ASSERT_EQ(contexts.size(), 1);
  EXPECT_EQ(contexts[0].contextId, graphs[0].contextId);
  std::set<uint32_t> streams;
  for (const auto& stream : inbox->delivered<CUpti_ActivityStream>(CUPTI_ACTIVITY_KIND_STREAM)) {
    streams.insert(stream.streamId);
  }
  EXPECT_TRUE(streams.contains(graphs[0].streamId));
  EXPECT_FALSE(inbox->delivered<CUpti_ActivityDevice5>(CUPTI_ACTIVITY_KIND_DEVICE).empty());
}

}  // namespace

// The calls of Triton's Proton, for which every error is an exception.
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <set>

#include "bench/native/checkpoint_library.h"
#include "cupti/clients/client_calls.h"
#include "cupti/clients/workload.h"

namespace {

using Paths = std::multiset<std::string>;

class Session {
 public:
  Session() {
    Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
    inbox_.emplace();
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads the environment.
    setenv("NVTX_INJECTION64_PATH", tracecup::bench::loadedCuptiPath().c_str(), 1);
    setAllCallbacks(true);
  }

  // Each kernel's path is its launch's scope, its capture's if that was seen, and its name.
  Paths finalize() {
    Workload::synchronize();
    EXPECT_OK(cuptiActivityFlushAll(0));
    EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    Paths paths;
    for (const auto& kernel : inbox_->delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
      EXPECT_LT(kernel.start, kernel.end) << kernel.name;
      paths.insert(pathOf(kernel));
    }
    disableKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
    setAllCallbacks(false);
    EXPECT_OK(cuptiUnsubscribe(listener_.handle));
    EXPECT_OK(cuptiFinalize());
    return paths;
  }

 private:
  struct Capture {
    std::string scope;
    std::string kernel;
  };
  using Nodes = std::map<uint64_t, Capture>;

  struct Launch {
    std::string scope;
    uint32_t executable = 0;
    Nodes nodes;
  };

  // Its lists end with unused entries, which are 0.
  void setAllCallbacks(bool enabled) {
    setCallbacks(
        enabled, listener_, CUPTI_CB_DOMAIN_RESOURCE,
        {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
         CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
         CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, 0});
    setCallbacks(enabled, listener_, CUPTI_CB_DOMAIN_RUNTIME_API,
                 idsNamed(CUPTI_CB_DOMAIN_RUNTIME_API, {"cudaLaunch", "cudaGraphLaunch"}));
    Ids driver =
        idsNamed(CUPTI_CB_DOMAIN_DRIVER_API,
                 {"cuLaunch", "cuGraphLaunch", "cuStreamBeginCapture", "cuStreamEndCapture"});
    driver.push_back(0);
    setCallbacks(enabled, listener_, CUPTI_CB_DOMAIN_DRIVER_API, driver);
    setCallbacks(enabled, listener_, CUPTI_CB_DOMAIN_NVTX,
                 {CUPTI_CBID_NVTX_nvtxRangePushA, CUPTI_CBID_NVTX_nvtxRangePop});
  }

  // Graphs and executable graphs share one table, and it asks about every handle that is not null.
  void onResource(CUpti_CallbackId id, const CUpti_GraphData& data) {
    const uint32_t graph = data.graph != nullptr ? idOf(data.graph) : 0;
    const uint32_t executable = data.graphExec != nullptr ? idOf(data.graphExec) : 0;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
      graphs_[graph][idOf(data.node)] = launching_;
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
      EXPECT_TRUE(graphs_[graph].contains(idOf(data.node))) << "only CREATED counts a node";
      graphs_[graph][idOf(data.node)] = graphs_[idOf(data.originalGraph)][idOf(data.originalNode)];
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
      graphs_[graph].erase(idOf(data.node));
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING) {
      EXPECT_NE(executable, 0);
      graphs_.erase(executable);
    }
  }

  void onCall(CUpti_CallbackDomain api, CUpti_CallbackId id, const CUpti_CallbackData& call) {
    launching_ = {};
    if (call.callbackSite == CUPTI_API_EXIT) return;
    if (call.symbolName != nullptr) launching_ = {scope_, call.symbolName};
    Launch& launch = launches_[call.correlationId] = {scope_};
    if (api != CUPTI_CB_DOMAIN_DRIVER_API || id != CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) return;
    launch.executable = idOf(static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph);
    launch.nodes = graphs_[launch.executable];
  }

  void onRange(CUpti_CallbackId id, const CUpti_NvtxData& range) {
    const auto* firstParameter = static_cast<const char* const*>(range.functionParams);
    scope_ = id == CUPTI_CBID_NVTX_nvtxRangePushA ? *firstParameter : "";
  }

  std::string pathOf(const Kernel& kernel) const {
    const Launch& launch = launches_.at(kernel.correlationId);
    EXPECT_EQ(kernel.graphId, launch.executable) << kernel.name;
    if (launch.nodes.empty()) return launch.scope + "/" + kernel.name;
    EXPECT_EQ(launch.nodes.size(), Workload::kGraphNodes);
    const Capture& capture = launch.nodes.at(kernel.graphNodeId);
    EXPECT_EQ(capture.kernel, kernel.name);
    return launch.scope + "/" + capture.scope + "/" + kernel.name;
  }

  std::string scope_;
  Capture launching_;
  std::map<uint32_t, Nodes> graphs_;
  std::map<uint32_t, Launch> launches_;
  std::optional<Inbox> inbox_;
  Listener listener_{[this](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) return onResource(id, graphDataOf(data));
    if (domain == CUPTI_CB_DOMAIN_NVTX)
      return onRange(id, *static_cast<const CUpti_NvtxData*>(data));
    onCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  }};
};

void inScope(const char* name, const std::function<void()>& body) {
  nvtxRangePushA(name);
  body();
  nvtxRangePop();
}

TEST(Proton, FilesGraphKernelsUnderTheirLaunchAndTheirCapture) {
  Workload workload;
  Session session;
  inScope("plain", Workload::launch);
  inScope("copy", [&] { workload.upload(); });
  inScope("capture", [&] { workload.captureGraph(); });
  inScope("first", [&] { workload.launchGraph(); });
  inScope("second", [&] { workload.launchGraph(); });
  EXPECT_OK(cuGraphExecDestroy(workload.executable));
  EXPECT_EQ(session.finalize(),
            (Paths{"plain/spin", "first/capture/increment", "first/capture/spin",
                   "second/capture/increment", "second/capture/spin"}));
}

// A node callback for such a graph would make it drop the kernels whose nodes it does not know.
TEST(Proton, FilesAnOlderGraphsKernelsUnderTheirLaunchAlone) {
  Workload workload;
  workload.captureGraph();
  for (int round = 0; round < 2; ++round) {
    Session session;
    inScope("first", [&] { workload.launchGraph(); });
    inScope("second", [&] { workload.launchGraph(); });
    EXPECT_EQ(session.finalize(),
              (Paths{"first/increment", "first/spin", "second/increment", "second/spin"}));
  }
}

}  // namespace

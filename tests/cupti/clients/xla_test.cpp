// The calls of XLA's profiler, which JAX uses. Any error would turn it off for good.
#include <set>

#include "cupti/clients/client_calls.h"
#include "cupti/clients/workload.h"

namespace {

using Events = std::multiset<std::string>;

class Tracer {
 public:
  Tracer() : start_(timestamp()) {
    setAllCallbacks(true);
    EXPECT_OK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
    setFlagAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, true);
    inbox_.emplace();
    Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                   CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_OVERHEAD,
                   CUPTI_ACTIVITY_KIND_MEMSET});
  }

  // Each event is "call work". It reads the clock, the records and their names after finalising.
  Events stop() {
    Workload::synchronize();
    setAllCallbacks(false);
    EXPECT_OK(cuptiUnsubscribe(listener_.handle));
    disableKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_OVERHEAD,
                  CUPTI_ACTIVITY_KIND_MEMSET});
    EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    EXPECT_EQ(droppedRecords(), 0);
    EXPECT_OK(cuptiFinalize());
    end_ = timestamp();

    Events events;
    for (const Kernel& kernel : kernels()) events.insert(joined(kernel, kernel.name));
    for (const Copy& copy : inbox_->delivered<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY)) {
      events.insert(joined(copy, "copy"));
    }
    return events;
  }

  std::vector<Kernel> kernels() {
    return inbox_->delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }

  // What the resource callbacks have stored, for the exit of the call that they came in.
  struct Creation {
    uint32_t graph = 0;
    uint32_t originalGraph = 0;
    std::map<uint64_t, uint64_t> originalNodes;
  };
  std::map<std::string, Creation> lastCreationBy;

 private:
  struct DriverCall {
    std::string name;
    uint32_t context;
    uint32_t device;
    uint32_t graph;
    uint64_t start;
  };

  void setAllCallbacks(bool enabled) {
    setCallbacks(enabled, listener_, CUPTI_CB_DOMAIN_RESOURCE,
                 {CUPTI_CBID_RESOURCE_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPH_CLONED,
                  CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
                  CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED});
    setCallbacks(enabled, listener_, CUPTI_CB_DOMAIN_DRIVER_API,
                 idsNamed(CUPTI_CB_DOMAIN_DRIVER_API,
                          {"cuLaunch", "cuMemcpy", "cuMemset", "cuMemAlloc", "cuMemFree",
                           "cuMemHost", "cuGraphCreate", "cuGraphClone", "cuGraphAdd",
                           "cuGraphInstantiate", "cuGraphLaunch"}));
  }

  // It has one function for the ids of graphs and of executable graphs.
  static uint32_t idAsGraph(CUgraphExec executable) {
    return idOf(reinterpret_cast<CUgraph>(executable));
  }

  void onResource(CUpti_CallbackId id, const CUpti_GraphData& data) {
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
      creation_.originalNodes[idOf(data.node)] = 0;
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
      creation_.originalNodes[idOf(data.node)] = idOf(data.originalNode);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) {
      creation_.graph = idAsGraph(data.graphExec);
      creation_.originalGraph = idOf(data.graph);
    } else {
      creation_.graph = idOf(data.graph);
      const bool isClone = id == CUPTI_CBID_RESOURCE_GRAPH_CLONED;
      creation_.originalGraph = isClone ? idOf(data.originalGraph) : 0;
    }
  }

  void onCall(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    ASSERT_NE(call.context, nullptr) << call.functionName;
    uint32_t device = 0;
    EXPECT_OK(cuptiGetDeviceId(call.context, &device));
    if (call.callbackSite == CUPTI_API_ENTER) {
      *call.correlationData = timestamp();
      return;
    }
    uint32_t graph = 0;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
      graph = idAsGraph(static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph);
    }
    calls_[call.correlationId] = {call.functionName, call.contextUid, device, graph,
                                  *call.correlationData};
    lastCreationBy[call.functionName] = std::exchange(creation_, {});
  }

  template <typename Record>
  std::string joined(const Record& work, const std::string& name) {
    const DriverCall& call = calls_.at(work.correlationId);
    EXPECT_EQ(work.contextId, call.context) << name;
    EXPECT_EQ(work.deviceId, call.device) << name;
    EXPECT_EQ(work.graphId, call.graph) << name;
    // It drops whatever lies outside the profile.
    EXPECT_TRUE(start_ <= call.start && call.start <= work.start) << name;
    EXPECT_TRUE(work.start < work.end && work.end <= end_) << name;
    return call.name + " " + name;
  }

  uint64_t start_;
  uint64_t end_ = 0;
  Creation creation_;
  std::map<uint32_t, DriverCall> calls_;
  std::optional<Inbox> inbox_;
  Listener listener_{[this](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) return onResource(id, graphDataOf(data));
    onCall(id, *static_cast<const CUpti_CallbackData*>(data));
  }};
};

TEST(Xla, JoinsWorkToItsDriverCallInEveryProfile) {
  uint32_t version = 0;
  EXPECT_OK(cuptiGetVersion(&version));
  EXPECT_GE(version, CUPTI_API_VERSION);
  Workload workload;
  for (int round = 0; round < 2; ++round) {
    SCOPED_TRACE(round);
    Tracer tracer;
    if (round == 0) workload.captureGraph();
    Workload::launch();
    workload.upload();
    workload.launchGraph();
    EXPECT_EQ(tracer.stop(),
              (Events{"cuLaunchKernel spin", "cuMemcpyHtoD_v2 copy", "cuGraphLaunch increment",
                      "cuGraphLaunch spin", "cuGraphLaunch copy"}));
  }
}

TEST(Xla, FollowsAnAddedNodeThroughInstantiationToItsRecord) {
  Workload workload;
  Tracer tracer;
  CUgraph graph = nullptr;
  ASSERT_OK(cuGraphCreate(&graph, 0));
  const CUDA_KERNEL_NODE_PARAMS kernel{workload.workspace.incrementKernel, 1, 1, 1, 1, 1, 1, 0,
                                       workload.workspace.arguments()};
  CUgraphNode node = nullptr;
  ASSERT_OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  ASSERT_OK(cuGraphInstantiateWithFlags(&workload.executable, graph, 0));
  workload.launchGraph();
  const uint32_t graphId = idOf(graph);
  const uint64_t nodeId = idOf(node);
  ASSERT_EQ(tracer.stop(), Events{"cuGraphLaunch increment"});

  using Originals = std::map<uint64_t, uint64_t>;
  EXPECT_EQ(tracer.lastCreationBy["cuGraphCreate"].graph, graphId);
  // It reads the first of these without checking that there is one.
  EXPECT_EQ(tracer.lastCreationBy["cuGraphAddKernelNode_v2"].originalNodes,
            (Originals{{nodeId, 0}}));
  const Kernel record = tracer.kernels()[0];
  const Tracer::Creation& instantiation = tracer.lastCreationBy["cuGraphInstantiateWithFlags"];
  EXPECT_EQ(instantiation.graph, record.graphId);
  EXPECT_EQ(instantiation.originalGraph, graphId);
  EXPECT_EQ(instantiation.originalNodes, (Originals{{record.graphNodeId, nodeId}}));
}

}  // namespace

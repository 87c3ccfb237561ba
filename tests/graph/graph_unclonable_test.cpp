// The records of graphs with memory, conditional and device-updatable nodes.
#include <set>

#include "graph/unclonable_fixture.h"
#include "support/unfinished.h"

#if TRACECUP_HAS(CUgraphEdgeData)
namespace {

TEST_F(Unclonable, StampsRunOnlyInTracedLaunches) {
  graph.kernel(2, {graph.kernel(1, {allocate(graph)})});
  const uint64_t modules = simCallCount("cuModuleLoadData");
  const size_t graphs = simGraphCount();
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(cuGraphDestroy(graph.handle));
  EXPECT_EQ(kernelsOfLaunch(executable), 2);
  EXPECT_EQ(simCallCount("cuModuleLoadData"), modules);
  for (int profile = 0; profile < 3; ++profile) {
    EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 2}));
    EXPECT_EQ(kernelsOfLaunch(executable), 2);
  }
  EXPECT_EQ(increments(), 14);
  ASSERT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(simGraphCount(), graphs - 1);
}

TEST_F(Unclonable, AChildWithoutKernelsHasItsRecord) {
  const Graph inner(gpu);
  inner.fill(24);
  graph.child(inner, {updatableKernel(graph, 1)});
  CUgraphExec executable = graph.instantiate();
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMSET});
  EXPECT_EQ(widthsOfLaunch(executable), std::vector{1});
  EXPECT_EQ(inbox.delivered<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET).at(0).bytes, 24);
}

TEST_F(Unclonable, CallbacksGiveTheIdsThatRecordsHave) {
  CUgraphNode kernel = graph.kernel(1, {allocate(graph)});
  uint64_t cloneId = 0;
  const Listener listener([&](auto /*domain*/, auto /*id*/, const void* data) {
    const auto& resource = *static_cast<const CUpti_ResourceData*>(data);
    const auto& node = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
    if (node.originalNode != kernel) return;
    EXPECT_OK(cuptiGetGraphNodeId(node.node, &cloneId));
  });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED));
  trace();
  launch(graph.instantiate());
  EXPECT_NE(cloneId, 0);
  EXPECT_EQ(inbox.kernels().at(0).graphNodeId, cloneId);
}

// Conditional nodes came with edge data.
#if TRACECUP_HAS(CUgraphEdgeData)

class Conditionals : public Unclonable {
 protected:
  struct Made {
    CUgraphNode node;
    CUgraphConditionalHandle handle;
    std::vector<Graph> bodies;
  };

  Made add(const Graph& to, sim::Conditional kind, unsigned value, unsigned bodies,
           const support::Nodes& after = {}) {
    CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    auto& own = params.conditional;
    EXPECT_OK(cuGraphConditionalHandleCreate(&own.handle, to.handle, gpu.context, value, 1));
    own.type = static_cast<CUgraphConditionalNodeType>(kind);
    own.size = bodies;
    Made made{to.general(params, after), own.handle};
    for (CUgraph body : std::span(own.phGraph_out, bodies)) made.bodies.emplace_back(gpu, body);
    return made;
  }

  // The loop ends once `turnsLeft` has run out.
  void countDown(Made& loop, const support::Nodes& after) {
    uint32_t* left = &turnsLeft;
    std::array<void*, 2> arguments{&loop.handle, static_cast<void*>(&left)};
    addSimulated(loop.bodies[0], "count_down", arguments.data(), after);
  }

  uint32_t turnsLeft = 0;
};

TEST_F(Conditionals, EachTurnOfALoopHasItsOwnTimes) {
  Made loop = add(graph, sim::Conditional::kWhile, 1, 1, {graph.kernel(2)});
  const Graph& body = loop.bodies[0];
  countDown(loop, {body.spin(2 * kNodeSpan, {body.spin(kNodeSpan, {}, 3)}, 4)});
  graph.kernel(5, {loop.node});
  CUgraphExec executable = graph.instantiate();
  turnsLeft = 3;
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{2, 3, 4, 1, 3, 4, 1, 3, 4, 1, 5}));
  turnsLeft = 1;
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{2, 3, 4, 1, 5}));
  std::set<uint64_t> ids;
  for (const Kernel& kernel : inbox.kernels()) {
    ids.insert(kernel.graphNodeId);
    if (kernel.gridX == 3 || kernel.gridX == 4) expectSpan(kernel, (kernel.gridX - 2) * kNodeSpan);
  }
  EXPECT_EQ(ids.size(), 5);
}

TEST_F(Conditionals, TheRunningNodeIsFoundInALoopAndAfterOne) {
  EXPECT_OK(tracecupSetOption(TRACECUP_OPTION_GRAPH_PROGRESS, 1));
  Made first = add(graph, sim::Conditional::kWhile, 1, 1);
  countDown(first, {first.bodies[0].spin(kNodeSpan, {}, 2)});
  Made second = add(graph, sim::Conditional::kIf, 1, 1, {first.node});
  second.bodies[0].spin(kEndless, {second.bodies[0].kernel(3)}, 4);
  graph.kernel(5, {second.node});
  turnsLeft = 3;
  trace();
  launch(graph.instantiate());

  expectUnfinished(8, {{4, TRACECUP_WORK_RUNNING, 1}, {5, TRACECUP_WORK_QUEUED}});
}

TEST_F(Conditionals, OnlyTheBodiesThatRanHaveRecords) {
  Made either = add(graph, sim::Conditional::kIf, 0, 2);
  either.bodies[0].kernel(2);
  either.bodies[1].kernel(3);
  Made loop = add(graph, sim::Conditional::kWhile, 1, 1, {either.node});
  Made choice = add(loop.bodies[0], sim::Conditional::kSwitch, 2, 4);
  const Graph inner(gpu);
  inner.kernel(7, {inner.kernel(6)});
  choice.bodies[1].kernel(4);
  choice.bodies[2].child(inner);
  countDown(loop, {choice.node});
  turnsLeft = 2;
  EXPECT_EQ(widthsOfLaunch(graph.instantiate()), (std::vector{3, 6, 7, 1, 6, 7, 1}));
}

// The driver copies with a kernel there, which can keep a stamp off the GPU.
TEST_F(Conditionals, ALargeCopyInABodyWaitsForTheStampBeforeIt) {
  const auto addedEdges = [&](size_t bytes) {
    const Graph top(gpu);
    const Graph body = add(top, sim::Conditional::kIf, 1, 1).bodies[0];
    body.fill(bytes, {body.kernel(1)});
    const uint64_t before = simCallCount("cuGraphAddDependencies_v2");
    top.instantiate();
    return simCallCount("cuGraphAddDependencies_v2") - before;
  };
  EXPECT_EQ(addedEdges(1 << 19), addedEdges(64) + 1);
}

TEST_F(Conditionals, TurnsBeyondTheLogAreCountedAsDropped) {
  // Each turn has an entry stamp and an end stamp.
  constexpr uint32_t kTurnsInLog = 1U << 19U;
  Made loop = add(graph, sim::Conditional::kWhile, 1, 1);
  countDown(loop, {});
  turnsLeft = kTurnsInLog + 100;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  launch(graph.instantiate());
  const size_t delivered = inbox.kernels().size();
  EXPECT_EQ(diagnosticCount("ran before they were read"), 100);
  EXPECT_EQ(delivered + droppedRecords(), kTurnsInLog + 100);
}

#endif

TEST_F(Unclonable, AWaitForSmsIsNotRunTimeWhereAnEarlierGraphOfThatShapeJustFitted) {
  const auto widen = [](CUgraphNode node, unsigned threads) {
    CUDA_KERNEL_NODE_PARAMS params{};
    EXPECT_OK(cuGraphKernelNodeGetParams(node, &params));
    params.blockDimX = threads;
    EXPECT_OK(cuGraphKernelNodeSetParams(node, &params));
  };
  // Two of the rival's blocks leave an SM room for small kernels only.
  const auto fork = [&](const Graph& in, unsigned rivalBlocks) {
    CUgraphNode memory = allocate(in);
    widen(in.spin(50 * kNodeSpan, {memory}, rivalBlocks), 960);
    widen(in.spin(kNodeSpan, {in.spin(kNodeSpan, {memory})}), 256);
    return in.instantiate();
  };
  const Graph crowded(gpu);
  trace();
  fork(graph, 100);
  launch(fork(crowded, 2 * 132));
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 3);
  EXPECT_GE(kernels[2].start + 2 * kMicrosecond, kernels[0].end) << "it did not wait";
  expectSpan(kernels[2], kNodeSpan);
}

}  // namespace
#endif

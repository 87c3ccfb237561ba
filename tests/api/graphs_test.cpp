#include "support/graphs.h"

#include <cstring>

#include "fixture.h"

namespace {

using support::Graph;

constexpr uint64_t kNodeSpan = 20 * kMicrosecond;
constexpr uint64_t kGraphBacklog = 100 * kMillisecond;
constexpr const char* kWhole = "CUDA graph (timed as a whole)";

// Without our kernels, a graph's nodes are timed with events.
struct Marks {
  explicit Marks(std::string_view kind) {
    if (kind == "event") simFailLater("cuModuleLoadData", 1, CUDA_ERROR_NO_BINARY_FOR_GPU, 1);
  }
};

class Graphs : public testing::TestWithParam<const char*> {
 protected:
  Graphs() { EXPECT_OK(cuMemsetD32(gpu.device, 0, 1)); }

  static void trace() { Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}); }
  void launch(CUgraphExec executable) const { EXPECT_OK(cuGraphLaunch(executable, gpu.stream)); }

  void spinUntraced(uint64_t nanoseconds) const {
    EXPECT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    EXPECT_OK(gpu.spin(nanoseconds));
    trace();
  }

  static CUstream otherStream() {
    CUstream stream = nullptr;
    EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
  }

  // How many increment kernels have run.
  uint32_t increments() const {
    uint32_t count = 0;
    EXPECT_OK(cuMemcpyDtoH(&count, gpu.device, sizeof count));
    return count;
  }

  std::vector<int> widths() {
    std::vector<int> all;
    for (const Kernel& kernel : inbox.kernels()) all.push_back(kernel.gridX);
    return all;
  }

  void expectTimedAsAWhole(CUgraphExec executable, const char* cause) {
    trace();
    launch(executable);
    const auto kernels = inbox.kernels();
    ASSERT_EQ(kernels.size(), 1);
    EXPECT_STREQ(kernels[0].name, kWhole);
    EXPECT_LT(kernels[0].start, kernels[0].end);
    EXPECT_EQ(diagnosticCount(cause), 1);
  }

  Marks marks{GetParam()};
  support::Workspace gpu;
  Graph graph{gpu};
  Inbox inbox;
};

INSTANTIATE_TEST_SUITE_P(Marks, Graphs, testing::Values("stamp", "event"),
                         [](const auto& each) { return each.param; });

void expectSpan(const Kernel& kernel, uint64_t span) {
  EXPECT_NEAR(kernel.end - kernel.start, span + sim::kDispatch, kMicrosecond + 0.001 * span);
}

TEST_P(Graphs, EachNodeHasItsOwnTimeInEveryQueuedLaunch) {
  graph.spin(3 * kNodeSpan, {graph.spin(2 * kNodeSpan, {graph.spin(kNodeSpan)})});
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(cuGraphDestroy(graph.handle));
  trace();
  spinUntraced(kGraphBacklog);
  for (int i = 0; i < 100; ++i) launch(executable);
  ASSERT_OK(cuGraphExecDestroy(executable));
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 300);
  for (size_t i = 0; i < kernels.size(); ++i) {
    expectSpan(kernels[i], (i % 3 + 1) * kNodeSpan);
    EXPECT_EQ(kernels[i].correlationId - kernels[0].correlationId, i / 3);
  }
  EXPECT_LT(kernels.back().end, timestamp());
}

TEST_P(Graphs, EventsMarkTheNodesOnlyWhereStampsCannot) {
  graph.kernel(1);
  trace();
  launch(graph.instantiate());
  EXPECT_EQ(widths(), std::vector{1});
  EXPECT_EQ(simCallCount("cuGraphAddEventRecordNode") != 0, GetParam() == std::string("event"));
}

TEST_P(Graphs, BranchesOverlapOnStreamsOfTheirOwn) {
  CUgraphNode root = graph.spin(kNodeSpan);
  graph.spin(kNodeSpan,
             {graph.empty({graph.spin(9 * kNodeSpan, {root}), graph.spin(kNodeSpan, {root})})});
  trace();
  launch(graph.instantiate());
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels[1].start, kernels[2].start);
  EXPECT_NE(kernels[1].streamId, kernels[2].streamId);
  EXPECT_EQ(kernels[3].streamId, kernels[0].streamId);
  expectSpan(kernels[3], kNodeSpan);
}

TEST_P(Graphs, AHostNodeIsNotRunTime) {
  int calls = 0;
  CUgraphNodeParams host{.type = CU_GRAPH_NODE_TYPE_HOST,
                         .host{[](void* count) { ++*static_cast<int*>(count); }, &calls}};
  CUgraphNode node = nullptr;
  ASSERT_OK(cuGraphAddNode(&node, graph.handle, nullptr, nullptr, 0, &host));
  graph.spin(kNodeSpan, {node});
  trace();
  launch(graph.instantiate());
  expectSpan(inbox.kernels().at(0), kNodeSpan);
  EXPECT_EQ(calls, 1);
}

TEST_P(Graphs, TracedAndUntracedLaunchesTakeTurnsAcrossStreams) {
  graph.spin(kGraphBacklog);
  CUgraphExec executable = graph.instantiate();
  CUstream last = otherStream();
  trace();  // While the GPU is idle, so that there can be stamps.
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  const uint64_t start = timestamp();
  ASSERT_OK(cuGraphLaunch(executable, otherStream()));
  trace();
  ASSERT_OK(cuGraphLaunch(executable, otherStream()));
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  ASSERT_OK(cuGraphLaunch(executable, last));
  ASSERT_OK(cuStreamSynchronize(last));
  EXPECT_GE(timestamp() - start, 3 * kGraphBacklog);
  expectSpan(inbox.kernels().at(0), kGraphBacklog);
}

TEST_P(Graphs, AnUpdateChangesOnlyLaterLaunches) {
  CUgraphNode first = graph.kernel(1);
  CUgraphNode second = graph.kernel(2, {first});
  CUgraphExec executable = graph.instantiate();
  const Graph other(gpu);
  other.kernel(5, {other.kernel(4)});
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(gpu, 3);
  trace();
  spinUntraced(kGraphBacklog);
  launch(executable);
  ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, first, &wider));
  launch(executable);
  ASSERT_OK(cuGraphNodeSetEnabled(executable, second, 0));
  launch(executable);
  ASSERT_OK(update(executable, other));
  launch(executable);
  ASSERT_OK(cuGraphNodeSetEnabled(executable, second, 1));
  launch(executable);
  EXPECT_EQ(widths(), (std::vector{1, 2, 3, 2, 3, 4, 4, 5}));
  EXPECT_EQ(increments(), 8);
}

TEST_P(Graphs, ADisabledNodeMayOutliveItsModule) {
  trace();
  CUmodule module = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, tracecup::demo::kKernels));
  CUDA_KERNEL_NODE_PARAMS params = incrementParams(gpu, 1);
  ASSERT_OK(cuModuleGetFunction(&params.func, module, "increment"));
  CUgraphNode first = nullptr;
  ASSERT_OK(cuGraphAddKernelNode(&first, graph.handle, nullptr, 0, &params));
  graph.kernel(2, {first});
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(cuGraphNodeSetEnabled(executable, first, 0));
  ASSERT_OK(cuModuleUnload(module));
  launch(executable);
  EXPECT_EQ(widths(), (std::vector{2}));
  EXPECT_EQ(increments(), 1);
}

TEST_P(Graphs, TheTwinRunsWithUpdatedArguments) {
  CUgraphNode node = graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  const Graph other(gpu);
  other.kernel(1);
  trace();
  launch(executable);
  gpu.count = 0;
  const CUDA_KERNEL_NODE_PARAMS idle = incrementParams(gpu, 1);
  ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, node, &idle));
  launch(executable);
  EXPECT_EQ(increments(), 1);
  ASSERT_OK(update(executable, other));
  launch(executable);
  EXPECT_EQ(increments(), 2);
}

TEST_P(Graphs, AChangeToTheSourceGraphIsNoUpdate) {
  CUgraphNode node = graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(gpu, 2);
  ASSERT_OK(cuGraphKernelNodeSetParams(node, &wider));
  graph.kernel(3, {node});
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{1});
  EXPECT_EQ(support::nodesOf(graph.handle).size(), 2);
}

TEST_P(Graphs, UntracedUpdatesCloneOnlyTheInstantiatedGraph) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  const size_t graphs = simGraphCount();
  for (unsigned width = 2; width <= 5; ++width) {
    const Graph other(gpu);
    other.kernel(width);
    ASSERT_OK(update(executable, other));
    ASSERT_OK(cuGraphDestroy(other.handle));
  }
  EXPECT_EQ(simCallCount("cuGraphClone"), 1);
  EXPECT_EQ(simGraphCount(), graphs + 2);
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{5});
}

TEST_P(Graphs, AGraphThatIsDestroyedAfterItsInstantiationIsKeptAndNotCloned) {
  graph.kernel(1);
  const size_t others = simGraphCount() - 1;
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(cuGraphDestroy(graph.handle));
  ASSERT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(simCallCount("cuGraphClone"), 0);
  EXPECT_EQ(simGraphCount(), others);
}

TEST_P(Graphs, UntracedChangesToAKernelAreKeptForTheTwin) {
  CUgraphNode node = graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  for (const uint32_t count : {1, 0}) {
    gpu.count = count;
    const CUDA_KERNEL_NODE_PARAMS params = incrementParams(gpu, 3 - count);
    ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, node, &params));
  }
  gpu.count = 1;
  EXPECT_EQ(simCallCount("cuGraphNodeSetParams"), 0);
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{3});
  EXPECT_EQ(increments(), 0);
}

TEST_P(Graphs, AnUpdateTakesItsGraphAsItIsAtThatMoment) {
  CUgraphNode node = graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  for (unsigned width = 2; width <= 6; ++width) {
    ASSERT_OK(update(executable, graph));
    gpu.count = width == 5 ? 1 : 0;
    const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(gpu, width);
    ASSERT_OK(cuGraphKernelNodeSetParams(node, &wider));
  }
  EXPECT_EQ(simCallCount("cuGraphClone"), 1);
  // Later edits are saved as they are made.
  EXPECT_EQ(simCallCount("cuGraphKernelNodeGetParams_v2"), 1);
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{5});
  EXPECT_EQ(increments(), 1);
}

TEST_P(Graphs, AnEditThatIsSavedGivesWayToLaterChanges) {
  CUgraphNode first = graph.kernel(1);
  CUgraphNode second = graph.kernel(1, {first});
  CUgraphExec executable = graph.instantiate();
  const auto edit = [&](CUgraphNode node, unsigned width) {
    const CUDA_KERNEL_NODE_PARAMS params = incrementParams(gpu, width);
    return cuGraphKernelNodeSetParams(node, &params);
  };
  const auto updateAndLaunch = [&] {
    ASSERT_OK(update(executable, graph));
    launch(executable);
  };
  trace();
  updateAndLaunch();
  ASSERT_OK(edit(first, 2));
  ASSERT_OK(edit(second, 3));
  updateAndLaunch();

  ASSERT_OK(edit(first, 4));
  ASSERT_EQ(edit(first, 0), CUDA_ERROR_INVALID_VALUE);
  const CUDA_KERNEL_NODE_PARAMS overwritten = incrementParams(gpu, 9);
  ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, second, &overwritten));
  updateAndLaunch();

  ASSERT_OK(edit(second, 5));
  CUgraphNodeParams general{CU_GRAPH_NODE_TYPE_KERNEL};
  const CUDA_KERNEL_NODE_PARAMS latest = incrementParams(gpu, 6);
  std::memcpy(&general.kernel, &latest, sizeof latest);
  ASSERT_OK(cuGraphNodeSetParams(second, &general));
  updateAndLaunch();
  updateAndLaunch();
  EXPECT_EQ(widths(), (std::vector{1, 1, 2, 3, 4, 3, 4, 6, 4, 6}));
}

TEST_P(Graphs, AnUpdateFollowsEveryKindOfEdit) {
  CUgraphNode fill = graph.fill(8, {graph.kernel(1)});
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(update(executable, graph));
  ASSERT_OK(cuGraphDestroyNode(fill));
  graph.fill(16, support::nodesOf(graph.handle));
  ASSERT_OK(update(executable, graph));
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMSET});
  launch(executable);
  const CUDA_MEMSET_NODE_PARAMS longer = fillParams(gpu, 32);
  ASSERT_OK(update(executable, graph));
  ASSERT_OK(cuGraphExecMemsetNodeSetParams(executable, fill, &longer, gpu.context));
  ASSERT_OK(update(executable, graph));
  launch(executable);
  inbox.kernels();
  const auto fills = inbox.delivered<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET);
  ASSERT_EQ(fills.size(), 2);
  EXPECT_EQ(fills[0].bytes, 16);
  EXPECT_EQ(fills[1].bytes, 16);
}

TEST_P(Graphs, AFailedUpdateLeavesTheOneBeforeIt) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  const Graph fitting(gpu);
  const Graph longer(gpu);
  fitting.kernel(2);
  longer.kernel(4, {longer.kernel(3)});
  ASSERT_OK(update(executable, fitting));
  ASSERT_EQ(update(executable, longer), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  ASSERT_OK(cuGraphDestroy(longer.handle));
  ASSERT_OK(cuGraphDestroy(fitting.handle));
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{2});
}

TEST_P(Graphs, AnUpdateFromAChildGraphOutlivesItsParent) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  Graph child(gpu);
  const Graph parent(gpu);
  child.kernel(2);
  child.handle = support::graphOf(parent.child(child));
  ASSERT_OK(update(executable, child));
  ASSERT_OK(cuGraphDestroy(parent.handle));
  trace();
  launch(executable);
  EXPECT_EQ(widths(), std::vector{2});
}

TEST_P(Graphs, ANodeUpdateThatCannotBePairedStopsTheTwin) {
  CUgraphNode lone = graph.kernel(1);
  graph.kernel(3, {graph.kernel(2)});
  const Graph other(gpu);
  CUgraphNode root = other.kernel(2);
  other.kernel(1);
  other.kernel(3, {root});
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(update(executable, other));
  ASSERT_OK(cuGraphNodeSetEnabled(executable, lone, 0));
  expectTimedAsAWhole(executable, "which of its nodes replaces which");
  EXPECT_EQ(increments(), 2);
}

TEST_P(Graphs, OneThatCannotBeClonedRunsUnchanged) {
  CUgraphNodeParams allocation{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  CUgraphNode node = nullptr;
  ASSERT_OK(cuGraphAddNode(&node, graph.handle, nullptr, nullptr, 0, &allocation));
  graph.kernel(1, {node});
  expectTimedAsAWhole(graph.instantiate(), "conditional, memory or device-updatable nodes");
  EXPECT_EQ(increments(), 1);
}

TEST_P(Graphs, OneForDeviceLaunchRunsUnchanged) {
  graph.kernel(1);
  CUgraphExec executable = nullptr;
  ASSERT_OK(cuGraphInstantiateWithFlags(&executable, graph.handle,
                                        CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
  expectTimedAsAWhole(executable, "launched from the device");
}

TEST_P(Graphs, ATwinThatFailsLeavesTheProgramsOwnLaunch) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  simFail("cuGraphUpload", CUDA_ERROR_OUT_OF_MEMORY, 1);
  expectTimedAsAWhole(executable, "could not be launched (CUDA_ERROR_OUT_OF_MEMORY)");
  launch(executable);
  EXPECT_STREQ(inbox.kernels().at(1).name, "increment");
  EXPECT_EQ(increments(), 2);
}

TEST_P(Graphs, ATwinThatIsRefusedAtItsLaunchLeavesTheProgramsOwn) {
  graph.kernel(1);
  simFail("cuGraphLaunch", CUDA_ERROR_OUT_OF_MEMORY, 1);
  expectTimedAsAWhole(graph.instantiate(), "could not be launched (CUDA_ERROR_OUT_OF_MEMORY)");
  EXPECT_EQ(increments(), 1);
}

TEST_P(Graphs, TwinsGiveWayToAnAllocationThatWouldFail) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  trace();
  launch(executable);
  const size_t withTwin = simGraphCount();
  CUdeviceptr memory = 0;
  simFail("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, 1);
  EXPECT_OK(cuMemAlloc(&memory, 1));
  EXPECT_LT(simGraphCount(), withTwin);
  simFail("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, 1);
  EXPECT_EQ(cuMemAlloc(&memory, 1), CUDA_ERROR_OUT_OF_MEMORY);
  launch(executable);
  EXPECT_EQ(widths(), (std::vector{1, 1}));
}

TEST_P(Graphs, OnlyBranchesThatMayWaitForEachOthersSmsAreMarked) {
  constexpr uint64_t kSpan = 50 * kNodeSpan;
  const auto boundsOfTwo = [&](unsigned blocks) {
    const Graph branches(gpu);
    for (int i = 0; i < 2; ++i) branches.spin(kSpan, {}, blocks);
    launch(branches.instantiate());
    const auto kernels = inbox.kernels();
    std::array<TracecupErrorBound, 2> bounds{};
    for (size_t i = 0; i < bounds.size(); ++i)
      EXPECT_OK(tracecupGetErrorBound(&kernels.at(kernels.size() - 1 - i), &bounds[i]));
    return bounds;
  };
  trace();
  for (const auto& bound : boundsOfTwo(8)) EXPECT_NE(bound.doubt, TRACECUP_DOUBT_CROWDED);
  for (const auto& bound : boundsOfTwo(5000)) EXPECT_GE(bound.nanoseconds, kSpan / 2);
}

TEST_P(Graphs, AForcedFlushGivesUnfinishedNodesWithoutTimes) {
  graph.kernel(2, {graph.spin(kEndless)});
  trace();
  launch(graph.instantiate());
  ASSERT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const auto kernels = inbox.delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[1].gridX, 2);
  EXPECT_EQ(kernels[1].end, 0);
}

TEST_P(Graphs, OneClientCanHaveNodesAndAnotherWholeGraphs) {
  graph.spin(kNodeSpan, {graph.spin(kNodeSpan)});
  trace();
  TracecupClient second = 0;
  ASSERT_OK(tracecupCreateClient(&second));
  ASSERT_OK(tracecupSetCurrentClient(second, nullptr));
  Inbox wholes;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_GRAPH_TRACE});
  launch(graph.instantiate());
  EXPECT_EQ(wholes.kernels().size(), 0);
  EXPECT_EQ(wholes.delivered<CUpti_ActivityGraphTrace2>(CUPTI_ACTIVITY_KIND_GRAPH_TRACE).size(), 1);
  ASSERT_OK(tracecupSetCurrentClient(TRACECUP_CLASSIC_CLIENT, nullptr));
  EXPECT_EQ(inbox.kernels().size(), 2);
}

TEST_P(Graphs, ClonesGoWithTheirExecutable) {
  graph.kernel(1);
  trace();
  const size_t before = simGraphCount();
  CUgraphExec executable = graph.instantiate();
  launch(executable);
  ASSERT_OK(update(executable, graph));
  launch(executable);
  ASSERT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(simGraphCount(), before);
}

TEST_P(Graphs, CapturedNodesHaveTheirIdsWhateverWasCapturedOrDestroyedSince) {
  const auto capture = [&] {
    CUgraph captured = nullptr;
    EXPECT_OK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 3; ++i) EXPECT_OK(gpu.spin(0));
    EXPECT_OK(cuStreamEndCapture(gpu.stream, &captured));
    return captured;
  };
  CUgraph first = capture();
  ASSERT_OK(cuGraphDestroy(capture()));
  CUgraph last = capture();
  ASSERT_OK(cuGraphDestroy(graph.handle));
  CUgraphExec executable = nullptr;
  ASSERT_OK(cuGraphInstantiateWithFlags(&executable, last, 0));

  for (CUgraph captured : {last, first}) {
    uint32_t graphId = 0;
    ASSERT_OK(cuptiGetGraphId(captured, &graphId));
    // Unlike cuGraphGetNodes, this does not show the library whose node it is.
    CUgraphNode root = nullptr;
    size_t count = 1;
    ASSERT_OK(cuGraphGetRootNodes(captured, &root, &count));
    uint64_t rootId = 0;
    ASSERT_OK(cuptiGetGraphNodeId(root, &rootId));
    EXPECT_EQ(rootId, uint64_t{graphId} << 32U);
  }
  trace();
  launch(executable);
  std::vector<uint32_t> numbers;
  for (const Kernel& kernel : inbox.kernels()) numbers.push_back(kernel.graphNodeId);
  EXPECT_EQ(numbers, (std::vector<uint32_t>{0, 1, 2}));
}

TEST(GraphSettings, CloningCanBeTurnedOff) {
  const Setting off("TRACECUP_CLONE_GRAPHS", "0");
  support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const Graph graph(gpu);
  graph.kernel(1);
  ASSERT_OK(cuGraphLaunch(graph.instantiate(), gpu.stream));
  EXPECT_STREQ(inbox.kernels().at(0).name, kWhole);
  EXPECT_EQ(simCallCount("cuGraphClone"), 0);
  EXPECT_EQ(diagnosticCount("TRACECUP_CLONE_GRAPHS is 0"), 1);
}

}  // namespace

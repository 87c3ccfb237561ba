// Launches of graphs, and the records of their nodes.
#include "graph/graph_fixture.h"

namespace {

INSTANTIATE_TEST_SUITE_P(Marks, Graphs, testing::Values("stamp", "event"),
                         [](const auto& each) { return each.param; });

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
  EXPECT_NEAR(static_cast<int64_t>(kernels[1].start - kernels[2].start), 0, 200);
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
  trace();
  const uint64_t start = timestamp();
  untraced([&] { return cuGraphLaunch(executable, otherStream()); });
  ASSERT_OK(cuGraphLaunch(executable, otherStream()));
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  ASSERT_OK(cuGraphLaunch(executable, last));
  ASSERT_OK(cuStreamSynchronize(last));
  EXPECT_GE(timestamp() - start, 3 * kGraphBacklog);
  expectSpan(inbox.kernels().at(0), kGraphBacklog);
}

TEST_P(Graphs, OneForDeviceLaunchRunsUnchanged) {
  graph.kernel(1);
  CUgraphExec executable = nullptr;
  ASSERT_OK(cuGraphInstantiateWithFlags(&executable, graph.handle,
                                        CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
  expectTimedAsAWhole(executable, "launched from the device");
}

TEST_P(Graphs, ACopyThatFailsLeavesTheProgramsOwnLaunch) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  simFail("cuGraphUpload", CUDA_ERROR_OUT_OF_MEMORY, 1);
  expectTimedAsAWhole(executable,
                      "could not be launched with its marks (CUDA_ERROR_OUT_OF_MEMORY)");
  launch(executable);
  EXPECT_STREQ(inbox.kernels().at(1).name, "increment");
  EXPECT_EQ(increments(), 2);
}

TEST_P(Graphs, ACopyThatIsRefusedAtItsLaunchLeavesTheProgramsOwn) {
  graph.kernel(1);
  simFail("cuGraphLaunch", CUDA_ERROR_OUT_OF_MEMORY, 1);
  expectTimedAsAWhole(graph.instantiate(),
                      "could not be launched with its marks (CUDA_ERROR_OUT_OF_MEMORY)");
  EXPECT_EQ(increments(), 1);
}

TEST_P(Graphs, CopiesGiveWayToAnAllocationThatWouldFail) {
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  trace();
  launch(executable);
  const size_t withCopy = simGraphCount();
  CUdeviceptr memory = 0;
  simFail("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, 1);
  EXPECT_OK(cuMemAlloc(&memory, 1));
  EXPECT_LT(simGraphCount(), withCopy);
  simFail("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, 1);
  EXPECT_EQ(cuMemAlloc(&memory, 1), CUDA_ERROR_OUT_OF_MEMORY);
  launch(executable);
  EXPECT_EQ(widths(), (std::vector{1, 1}));
}

TEST_P(Graphs, OnlyBranchesThatMayWaitForEachOthersSmsAreMarked) {
  constexpr uint64_t kBranchSpan = 50 * kNodeSpan;
  const auto boundsOfTwo = [&](unsigned blocks) {
    const Graph branches(gpu);
    for (int i = 0; i < 2; ++i) branches.spin(kBranchSpan, {}, blocks);
    launch(branches.instantiate());
    const auto kernels = inbox.kernels();
    std::array<TracecupErrorBound, 2> bounds{};
    for (size_t i = 0; i < bounds.size(); ++i)
      EXPECT_OK(tracecupGetErrorBound(&kernels.at(kernels.size() - 1 - i), &bounds[i]));
    return bounds;
  };
  trace();
  for (const auto& bound : boundsOfTwo(8)) EXPECT_NE(bound.doubt, TRACECUP_DOUBT_CROWDED);
  for (const auto& bound : boundsOfTwo(5000)) EXPECT_GE(bound.nanoseconds, kBranchSpan / 2);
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

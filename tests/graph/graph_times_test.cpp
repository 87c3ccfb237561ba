// The times of nodes that fill the GPU, wait for it, overlap, or change engines.
#include "graph/graph_fixture.h"

namespace {

// Of 32 threads each.
constexpr unsigned kBlocksThatFill = 132 * 32;
constexpr CUgraphEdgeData kProgrammatic{CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                                        CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

using GraphTimes = GraphFixture;

TEST_F(GraphTimes, KernelsThatFillTheGpuDoNotDelayTheStampBeforeThem) {
  support::Nodes last;
  for (uint64_t i = 1; i <= 6; ++i) last = {graph.spin(i * kNodeSpan, last, kBlocksThatFill)};
  trace();
  launch(graph.instantiate());
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 6);
  for (size_t i = 0; i < kernels.size(); ++i) expectSpan(kernels[i], (i + 1) * kNodeSpan);
}

TEST_F(GraphTimes, AKernelThatGrowsToFillTheGpuGetsItsGuard) {
  CUgraphNode second = graph.spin(kNodeSpan, {graph.spin(kNodeSpan)});
  trace();
  CUgraphExec executable = graph.instantiate();
  const Graph larger(gpu);
  larger.spin(5 * kNodeSpan, {larger.spin(kNodeSpan)}, kBlocksThatFill);
  ASSERT_OK(update(executable, larger));
  launch(executable);
  CUDA_KERNEL_NODE_PARAMS params{};
  ASSERT_OK(cuGraphKernelNodeGetParams(support::nodesOf(larger.handle)[1], &params));
  executable = graph.instantiate();
  ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, second, &params));
  launch(executable);
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 4);
  for (size_t i = 0; i < kernels.size(); ++i) expectSpan(kernels[i], (i % 2 * 4 + 1) * kNodeSpan);
}

TEST_F(GraphTimes, AWaitForAnotherBranchsSmsIsNotRunTime) {
  graph.spin(50 * kNodeSpan, {}, kBlocksThatFill);
  graph.spin(kNodeSpan, {}, 7);
  trace();
  launch(graph.instantiate());
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_GE(kernels[1].start + 2 * kMicrosecond, kernels[0].end) << "it did not wait";
  expectSpan(kernels[1], kNodeSpan);
}

TEST_F(GraphTimes, ProgrammaticEdgesShowTheirOverlap) {
  uint64_t span = 2 * kNodeSpan;
  uint64_t trigger = kNodeSpan;
  std::array<void*, 2> arguments{&span, &trigger};
  CUgraphNode last = addSimulated(graph, "overlapping", arguments.data());
  for (int i = 0; i < 9; ++i) {
    CUgraphNode next = addSimulated(graph, "overlapping", arguments.data());
    ASSERT_OK(cuGraphAddDependencies(graph.handle, &last, &next, &kProgrammatic, 1));
    last = next;
  }
  trace();
  launch(graph.instantiate());
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 10);
  for (size_t i = 1; i < kernels.size(); ++i) {
    expectSpan(kernels[i], span);
    EXPECT_NEAR(kernels[i - 1].end - kernels[i].start, span - trigger, kMicrosecond);
    EXPECT_NE(boundOf(kernels[i]).doubt, TRACECUP_DOUBT_OVERLAP);
  }
}

TEST_F(GraphTimes, AnOverlapAcrossADisabledNodeIsMarked) {
  uint64_t span = 4 * kNodeSpan;
  uint64_t trigger = kNodeSpan;
  std::array<void*, 2> arguments{&span, &trigger};
  CUgraphNode first = addSimulated(graph, "overlapping", arguments.data());
  CUgraphNode second = addSimulated(graph, "overlapping", arguments.data());
  ASSERT_OK(cuGraphAddDependencies(graph.handle, &first, &second, &kProgrammatic, 1));
  graph.spin(kNodeSpan, {second});
  trace();
  CUgraphExec executable = graph.instantiate();
  ASSERT_OK(cuGraphNodeSetEnabled(executable, second, 0));
  launch(executable);
  EXPECT_EQ(boundOf(inbox.kernels().at(1)).doubt, TRACECUP_DOUBT_OVERLAP);
}

TEST_F(GraphTimes, ASmallCopyIsShortAndLiesBetweenItsKernels) {
  graph.spin(kNodeSpan, {graph.download(1024, {graph.spin(kNodeSpan)})});
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY});
  launch(graph.instantiate());
  const auto kernels = inbox.kernels();
  const auto copy = inbox.delivered<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY).at(0);
  EXPECT_LT(copy.end - copy.start, 1500);
  EXPECT_LE(kernels.at(0).end, copy.start);
  EXPECT_LE(copy.end, kernels.at(1).start);
  expectSpan(kernels[1], kNodeSpan);
}

TEST_F(GraphTimes, AGraphOfCopiesRunsNoKernel) {
  graph.download(64, {graph.download(32)});
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY});
  launch(graph.instantiate());
  ASSERT_OK(cuCtxSynchronize());
  EXPECT_EQ(inbox.flushed<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY).size(), 2);
  EXPECT_EQ(simCallCount("cuGraphAddKernelNode_v2"), 0);
}

TEST_F(GraphTimes, LaunchesInACrowdBringFootprintStamps) {
  graph.spin(kNodeSpan, {graph.spin(kNodeSpan)});
  trace();
  CUgraphExec executable = graph.instantiate();
  CUstream other = otherStream();
  const auto footprintStampsBeside = [&](unsigned blocks) {
    CUdeviceptr noSpan = 0;
    uint64_t span = 20 * kMillisecond;
    std::array<void*, 2> arguments{&noSpan, &span};
    if (blocks != 0) {
      EXPECT_OK(
          cuLaunchKernel(gpu.spinKernel, blocks, 1, 1, 1024, 1, 1, 0, other, arguments.data(), {}));
    }
    simLogOperations(true);
    launch(executable);
    inbox.kernels();
    return std::ranges::count_if(sim::operations(), [](const sim::Operation& each) {
      return each.isGraphNode && each.name.starts_with("tracecup_footprint");
    });
  };
  EXPECT_EQ(footprintStampsBeside(264), 0);
  for (int i = 0; i < 2; ++i) footprintStampsBeside(264);
  EXPECT_EQ(footprintStampsBeside(264), 2);
  for (int i = 0; i < 20; ++i) footprintStampsBeside(0);
  EXPECT_EQ(footprintStampsBeside(0), 0);
}

}  // namespace

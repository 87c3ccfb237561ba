// Changes to an executable graph, and to the graphs that it is made or updated from.
#include <cstring>

#include "graph/graph_fixture.h"

namespace {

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

TEST_P(Graphs, TheCopyRunsWithUpdatedArguments) {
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

TEST_P(Graphs, UntracedChangesToAKernelAreKeptForTheCopy) {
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

TEST_P(Graphs, ANodeUpdateThatCannotBePairedStopsTheCopy) {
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

}  // namespace

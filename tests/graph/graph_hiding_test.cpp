// What the program sees of a graph that has stamps, and may do with it.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "graph/unclonable_fixture.h"

#if TRACECUP_HAS(CUgraphEdgeData)
namespace {

using support::Nodes;

std::string viewOf(CUgraph graph) {
  std::ostringstream view;
  const auto list = [&](const auto& query) {
    for (const size_t room : {0, 1, 9}) {
      std::array<CUgraphNode, 9> nodes{};
      size_t count = room;
      view << query(room != 0 ? nodes.data() : nullptr, &count) << " " << count << ":";
      for (CUgraphNode node : nodes) view << " " << node;
      view << "\n";
    }
  };
  std::array<CUgraphNode, 9> to{};
  list([&](auto* nodes, size_t* n) { return cuGraphGetNodes(graph, nodes, n); });
  list([&](auto* nodes, size_t* n) { return cuGraphGetRootNodes(graph, nodes, n); });
  list([&](auto* nodes, size_t* n) {
    return cuGraphGetEdges(graph, nodes, nodes != nullptr ? to.data() : nullptr, nullptr, n);
  });
  for (CUgraphNode node : to) view << " " << node;
  for (CUgraphNode node : support::nodesOf(graph)) {
    list([&](auto* nodes, size_t* n) { return cuGraphNodeGetDependencies(node, nodes, {}, n); });
    list([&](auto* nodes, size_t* n) { return cuGraphNodeGetDependentNodes(node, nodes, {}, n); });
  }
  const auto path = std::filesystem::temp_directory_path() / ("dot" + std::to_string(getpid()));
  view << cuGraphDebugDotPrint(graph, path.c_str(), 0) << std::ifstream(path).rdbuf();
  std::filesystem::remove(path);
  return view.str();
}

TEST_F(Unclonable, TheGraphLooksAsItDid) {
  const Graph inner(gpu);
  inner.kernel(3, {inner.kernel(2)});
  CUgraphNode first = graph.kernel(1, {allocate(graph)});
  CUgraph child = support::graphOf(graph.child(inner, {first, graph.fill(8, {first})}));
  graph.fill(16);
  const std::string before = viewOf(graph.handle) + viewOf(child);
  CUgraphExec executable = graph.instantiate();
  EXPECT_GT(simCallCount("cuGraphNodeSetEnabled"), 4) << "it got no stamps";
  EXPECT_EQ(viewOf(graph.handle) + viewOf(child), before);
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 2, 3}));
  EXPECT_EQ(viewOf(graph.handle) + viewOf(child), before);
  EXPECT_EQ(cuGraphDebugDotPrint(graph.handle, "/no/such/folder", 0), CUDA_ERROR_OPERATING_SYSTEM);
}

TEST_F(Unclonable, AnUpdateFromAnEqualGraphWorksAtAnyTime) {
  const auto make = [&](unsigned width) {
    const Graph made(gpu);
    made.kernel(width, {made.kernel(1, {allocate(made)})});
    return made;
  };
  CUgraphExec executable = make(2).instantiate();
  ASSERT_OK(update(executable, make(3)));
  EXPECT_EQ(kernelsOfLaunch(executable), 2);
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 3}));
  // This one has stamps already, and by itself it would have had a guard.
  const Graph large = make(9000);
  ASSERT_OK(cuGraphExecDestroy(large.instantiate()));
  ASSERT_OK(update(executable, large));
  EXPECT_EQ(kernelsOfLaunch(executable), 2);
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 9000}));

  const Graph longer = make(4);
  longer.kernel(5);
  EXPECT_EQ(update(executable, longer), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 9000}));
}

TEST_F(Unclonable, AnUpdateThatChangesANodesTypeNamesTheNode) {
  graph.kernel(1, {allocate(graph)});
  const Graph other(gpu);
  CUgraphNode fill = other.fill(8, {allocate(other)});
  CUgraphExecUpdateResultInfo outcome{};
  EXPECT_EQ(cuGraphExecUpdate(graph.instantiate(), other.handle, &outcome),
            CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(outcome.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  EXPECT_EQ(outcome.errorNode, fill);
}

TEST_F(Unclonable, AChildAndANodeCanBeSet) {
  const auto make = [&](unsigned width) {
    const Graph made(gpu);
    made.kernel(width, {made.kernel(width)});
    return made;
  };
  CUgraphNode first = graph.kernel(1, {allocate(graph)});
  CUgraphNode child = graph.child(make(2), {first});
  CUgraphExec executable = graph.instantiate();
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 2, 2}));
  const Graph given = make(3);
  ASSERT_OK(cuGraphExecChildGraphNodeSetParams(executable, child, given.handle));
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(gpu, 4);
  ASSERT_OK(cuGraphExecKernelNodeSetParams(executable, first, &wider));
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{4, 3, 3}));
  ASSERT_OK(cuGraphNodeSetEnabled(executable, first, 0));
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{3, 3}));
  EXPECT_EQ(support::nodesOf(given.handle).size(), 2);
  EXPECT_EQ(kernelsOfLaunch(given.instantiate()), 2);
  EXPECT_EQ(increments(), 3 + 3 + 2 + 2);
}

TEST_F(Unclonable, CopiesOfAChildHaveNoStamps) {
  const Graph inner(gpu);
  inner.kernel(2, {inner.kernel(1)});
  const Graph child(gpu, support::graphOf(graph.child(inner, {allocate(graph)})));
  CUgraphExec executable = graph.instantiate();
  CUgraph clone = nullptr;
  ASSERT_OK(cuGraphClone(&clone, child.handle));
  const Graph parent(gpu);
  parent.child(child);
  EXPECT_EQ(kernelsOfLaunch(Graph(gpu, clone).instantiate()), 2);
  EXPECT_EQ(kernelsOfLaunch(parent.instantiate()), 2);
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 2}));
}

TEST_F(Unclonable, AChildCanBeCopiedAfterTheKernelThatItsStampsBorrowedIsUnloaded) {
  CUmodule module = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, tracecup::demo::kKernels));
  CUDA_KERNEL_NODE_PARAMS params = incrementParams(gpu, 1);
  ASSERT_OK(cuModuleGetFunction(&params.func, module, "increment"));
  const Graph withKernel(gpu);
  withKernel.add(cuGraphAddKernelNode, {}, &params);
  const Graph without(gpu);
  without.fill(8);
  graph.add(cuGraphAddKernelNode, {allocate(graph)}, &params);
  const std::array children{support::graphOf(graph.child(withKernel)),
                            support::graphOf(graph.child(without))};
  ASSERT_OK(cuGraphExecDestroy(graph.instantiate()));
  const CUDA_KERNEL_NODE_PARAMS loaded = incrementParams(gpu, 2);
  ASSERT_OK(cuGraphKernelNodeSetParams(support::nodesOf(children[0]).at(0), &loaded));
  ASSERT_OK(cuModuleUnload(module));

  const Graph parent(gpu);
  parent.child(Graph(gpu, children[0]));
  EXPECT_EQ(kernelsOfLaunch(parent.instantiate()), 1);
  CUgraph clone = nullptr;
  ASSERT_OK(cuGraphClone(&clone, children[1]));
  EXPECT_EQ(support::nodesOf(clone).size(), 1);
}

TEST_F(Unclonable, ANodeThatCouldNotBeDestroyedKeepsItsId) {
  CUgraphNode node = graph.kernel(1, {allocate(graph)});
  uint64_t before = 0;
  ASSERT_OK(cuptiGetGraphNodeId(node, &before));
  EXPECT_EQ(cuGraphDestroyNode(node), CUDA_ERROR_NOT_SUPPORTED);
  uint64_t after = 0;
  ASSERT_OK(cuptiGetGraphNodeId(node, &after));
  EXPECT_EQ(after, before);
}

TEST_F(Unclonable, OneWithNoKernelCanBeUpdatedFromOneThatWasMadeInAProfile) {
  const auto make = [&] {
    const Graph made(gpu);
    made.fill(8, {allocate(made)});
    return made;
  };
  CUgraphExec executable = make().instantiate();
  trace();
  ASSERT_OK(gpu.spin(kNodeSpan));
  const Graph later = make();
  ASSERT_OK(cuGraphExecDestroy(later.instantiate()));
  EXPECT_OK(update(executable, later));
}

TEST_F(Unclonable, StampsDoNotTakeTheLastMemory) {
  Nodes last{allocate(graph)};
  for (int i = 0; i < 400; ++i) last = {graph.kernel(1, last)};
  CUdeviceptr memory = 0;
  ASSERT_OK(cuMemAlloc(&memory, freeBytes() - 600 * sim::kBytesOfGraphNode));
  expectTimedAsAWhole(graph.instantiate(), "too little free memory");
  EXPECT_EQ(increments(), 400);
}

TEST_F(Unclonable, AGraphWithMemoryNodesCanGrow) {
  Nodes last{allocate(graph)};
  std::vector<int> expected;
  for (int width = 1; width <= 3; ++width) {
    last = {graph.kernel(width, last)};
    expected.push_back(width);
    CUgraphExec executable = graph.instantiate();
    EXPECT_EQ(cuGraphDestroyNode(last[0]), CUDA_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(kernelsOfLaunch(executable), width);
    EXPECT_EQ(widthsOfLaunch(executable), expected);
    ASSERT_OK(cuGraphExecDestroy(executable));
  }
}

TEST_F(Unclonable, ARemovedEdgeOrdersNothingAndCanBeReversed) {
  CUgraphNode first = updatableKernel(graph, 1);
  CUgraphNode second = graph.kernel(9000, {first});
  CUgraphExec executable = graph.instantiate();
  CUgraphExec refused = nullptr;
  EXPECT_EQ(cuGraphInstantiateWithFlags(&refused, graph.handle, 0), CUDA_ERROR_NOT_SUPPORTED);
  ASSERT_OK(cuGraphRemoveDependencies(graph.handle, &first, &second, nullptr, 1));
  ASSERT_OK(cuGraphAddDependencies(graph.handle, &second, &first, nullptr, 1));
  EXPECT_EQ(widthsOfLaunch(executable), (std::vector{1, 9000}));
  ASSERT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(widthsOfLaunch(graph.instantiate()), (std::vector{9000, 1}));
}

TEST_F(Unclonable, OneThatBecomesClonableLosesItsStamps) {
  CUgraphNode updatable = updatableKernel(graph, 1);
  graph.kernel(2, {updatable});
  ASSERT_OK(cuGraphExecDestroy(graph.instantiate()));
  ASSERT_OK(cuGraphDestroyNode(updatable));
  EXPECT_EQ(widthsOfLaunch(graph.instantiate()), std::vector{2});
  EXPECT_EQ(increments(), 1);
}

TEST_F(Unclonable, ABorrowedKernelNeverRunsEvenIfItCannotBeDisabled) {
  updatableKernel(graph, 1);
  simFail("cuGraphNodeSetEnabled", CUDA_ERROR_OUT_OF_MEMORY, 2);
  EXPECT_EQ(kernelsOfLaunch(graph.instantiate()), 1);
}

}  // namespace
#endif

// Graphs on drivers after CUDA 13.0, and the fields that newer records have for them.
#include "graph/unclonable_fixture.h"

namespace {

class NewestWork : public Unclonable {};

TEST_F(NewestWork, ANodeOfAnUnknownTypeHasItsGraphTimedAsAWhole) {
  CUgraphNodeParams params{.type = static_cast<CUgraphNodeType>(29)};
  graph.kernel(1, {graph.general(params)});
  expectTimedAsAWhole(graph.instantiate(), "nodes of type 29");
  EXPECT_EQ(increments(), 1);
}

#if !TRACECUP_HAS(CUgraphEdgeData)
TEST_F(NewestWork, AnOldBuildPutsNoStampsWhereNewerCallsWouldShowThem) {
  graph.kernel(1, {allocate(graph)});
  expectTimedAsAWhole(graph.instantiate(), "built for CUDA before 12.3");
}
#endif

#if TRACECUP_HAS_NEWEST_CUPTI
using NewestKernel = CUpti_ActivityKernel13;

uint64_t idOfNode(CUgraphNode node) {
  uint64_t id = 0;
  EXPECT_OK(cuptiGetGraphNodeId(node, &id));
  return id;
}

TEST_F(NewestWork, IdsAreTheDriversWhereItTellsThem) {
  simTellGraphIds(true);
  const Graph own(gpu);
  ASSERT_OK(cuGraphDestroyNode(own.empty()));
  CUgraphNode node = own.kernel(1);
  CUgraphExec executable = own.instantiate();
  unsigned graphId = 0;
  unsigned executableId = 0;
  unsigned long long nodeId = 0;
  // Nothing is traced yet, so these answers are the driver's alone.
  ASSERT_OK(cuGraphGetId(own.handle, &graphId));
  ASSERT_OK(cuGraphExecGetId(executable, &executableId));
  ASSERT_OK(cuGraphNodeGetToolsId(node, &nodeId));
  EXPECT_EQ(nodeId, uint64_t{graphId} << 32U | 1U);
  EXPECT_EQ(idOfNode(node), nodeId);
  uint32_t told = 0;
  ASSERT_OK(cuptiGetGraphId(reinterpret_cast<CUgraph>(executable), &told));
  EXPECT_EQ(told, executableId);
  ASSERT_OK(cuGraphDestroy(own.handle));

  std::vector<unsigned long long> inCallbacks;
  const Listener listener([&](CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
    const auto& about = *static_cast<const CUpti_GraphData*>(
        static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
    EXPECT_OK(cuGraphNodeGetToolsId(about.node, &inCallbacks.emplace_back()));
  });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING));
  trace();
  launch(executable);
  ASSERT_EQ(inbox.kernels().size(), 1);
  const auto record = inbox.delivered<NewestKernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)[0];
  EXPECT_EQ(record.graphId, executableId);
  EXPECT_EQ(record.graphNodeId, uint64_t{executableId} << 32U | 1U);
  EXPECT_EQ(record.sourceGraphId, graphId);
  EXPECT_EQ(record.sourceGraphNodeId, nodeId);
  ASSERT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(inCallbacks, std::vector<unsigned long long>{record.graphNodeId});
}

TEST_F(NewestWork, ARecordNamesTheNodeThatItWasLastUpdatedFrom) {
  trace();
  for (const int form : {0, 1, 2, 3}) {
    simTellGraphIds(form >= 2);
    std::vector<uint64_t> expected;
    CUgraphExec executable = nullptr;
    for (int version = 0; version < 3; ++version) {
      const Graph made(gpu);
      CUgraphNode node = made.kernel(1, {form % 2 != 0 ? allocate(made) : made.empty()});
      expected.push_back(idOfNode(node));
      if (version == 0) executable = made.instantiate();
      if (version != 0) {
        ASSERT_OK(update(executable, made));
      }
      if (version == 2) {
        ASSERT_OK(cuGraphDestroy(made.handle));
      }
      launch(executable);
      ASSERT_OK(cuCtxSynchronize());
    }
    const auto records = inbox.flushed<NewestKernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    std::vector<uint64_t> found;
    for (const auto& record : std::span(records).last(3)) found.push_back(record.sourceGraphNodeId);
    EXPECT_EQ(found, expected) << form;
  }
}

TEST_F(NewestWork, ARecordNamesTheNodeOfAChildThatWasSet) {
  const Graph inner(gpu);
  inner.kernel(1);
  CUgraphNode child = graph.child(inner);
  CUgraphExec executable = graph.instantiate();
  trace();
  launch(executable);
  const Graph other(gpu);
  CUgraphNode node = other.kernel(2);
  ASSERT_OK(cuGraphExecChildGraphNodeSetParams(executable, child, other.handle));
  launch(executable);
  ASSERT_EQ(widths(), (std::vector{1, 2}));
  EXPECT_EQ(
      inbox.delivered<NewestKernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)[1].sourceGraphNodeId,
      idOfNode(node));
}

TEST_F(NewestWork, ARecaptureLeavesTheExecutableAsItWas) {
  const auto captureIncrementOf = [&](unsigned width) {
    EXPECT_OK(cuLaunchKernel(gpu.incrementKernel, width, 1, 1, 1, 1, 1, 0, gpu.stream,
                             gpu.arguments(), nullptr));
    CUgraph captured = nullptr;
    EXPECT_OK(cuStreamEndCapture(gpu.stream, &captured));
  };
  for (const bool hasStamps : {false, true}) {
    const Graph made(gpu);
    hasStamps ? updatableKernel(made, 1) : made.kernel(1);
    CUgraphExec executable = made.instantiate();
    ASSERT_OK(cuStreamBeginRecaptureToGraph(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL, made.handle,
                                            nullptr, nullptr));
    gpu.count = 0;
    captureIncrementOf(7);
    gpu.count = 1;
    const uint32_t before = increments();
    trace();
    launch(executable);
    EXPECT_EQ(increments(), before + 1);
    EXPECT_EQ(widths().back(), 1);
  }
}

TEST_F(NewestWork, ABatchOfCopiesIsOneRecord) {
  const auto pinned = reinterpret_cast<CUdeviceptr>(gpu.pinned);
  std::array to{gpu.device + 64, gpu.device + 128};
  std::array from{pinned, pinned + 64};
  std::array<size_t, 2> sizes{16, 32};
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_MEMCPY_BATCH,
                           .memcpyBatch{2, to.data(), from.data(), sizes.data()}};
  CUgraphNode node = graph.general(params, {graph.kernel(1)});
  CUgraphExec executable = graph.instantiate();
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY});
  launch(executable);
  std::swap(to[1], from[1]);
  sizes[1] = 8;
  ASSERT_OK(cuGraphExecNodeSetParams(executable, node, &params));
  launch(executable);
  ASSERT_OK(cuCtxSynchronize());
  std::vector<std::array<uint64_t, 3>> found;
  for (const auto& copy : inbox.flushed<CUpti_ActivityMemcpy7>(CUPTI_ACTIVITY_KIND_MEMCPY))
    found.push_back({copy.copyKind, copy.bytes, copy.copyCount});
  EXPECT_EQ(found, (decltype(found){{CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 48, 2},
                                    {CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN, 24, 2}}));
}

TEST_F(NewestWork, AHostNodeHasARecordInEachLaunch) {
  int runs = 0;
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_HOST,
                           .host{[](void* count) { ++*static_cast<int*>(count); }, &runs}};
  graph.spin(kNodeSpan, {graph.general(params, {graph.spin(kNodeSpan)})});
  CUgraphExec executable = graph.instantiate();
  Inbox::enable({CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE});
  launch(executable);
  trace();
  launch(executable);
  const auto kernels = inbox.kernels();
  const auto hosts =
      inbox.delivered<CUpti_ActivityGraphHostNode>(CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE);
  EXPECT_EQ(runs, 2);
  ASSERT_EQ(hosts.size(), 2);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(hosts[1].graphNodeId, kernels[0].graphNodeId + 1);
  EXPECT_EQ(hosts[1].correlationId, kernels[0].correlationId);
  EXPECT_TRUE(std::ranges::is_sorted(
      std::array{kernels[0].end, hosts[1].start, hosts[1].end, kernels[1].start}));
}
#endif

}  // namespace

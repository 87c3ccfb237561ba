#include "account.h"
#include "describe/describe.h"
#include "support/graphs.h"

namespace conformance {
namespace {

using support::Graph;

void recordGpuWork() {
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
               CUPTI_ACTIVITY_KIND_MEMSET});
}

// The first two labels are the graph's and the executable's, and the first stream is ours.
CUgraphExec labelled(const Graph& graph) {
  CUgraphExec executable = graph.instantiate();
  uint32_t id = 0;
  forgetLabels("graph");
  REQUIRE(cuptiGetGraphId(graph.handle, &id));
  label("graph", id);
  REQUIRE(cuptiGetGraphExecId(executable, &id));
  label("graph", id);
  REQUIRE(cuptiGetStreamId(graph.w.context, graph.w.stream, &id));
  label("stream", id);
  return executable;
}

CUresult run(support::Workspace& w, CUgraphExec executable, int launches = 1) {
  for (int i = 0; i < launches; ++i) REQUIRE(cuGraphLaunch(executable, w.stream));
  return cuStreamSynchronize(w.stream);
}

void graphLaunches() {
  support::Workspace w;
  const Graph chain(w);
  chain.download(16, {chain.kernel(2, {chain.empty({chain.fill(8, {chain.kernel(1)})})})});
  CUgraphExec older = chain.instantiate();
  REQUIRE(cuGraphLaunch(older, w.stream));
  REQUIRE(cuCtxSynchronize());
  recordGpuWork();
  CUgraphExec executable = labelled(chain);
  REQUIRE(cuGraphDestroy(chain.handle));
  STEP(run(w, executable));
  STEP(run(w, executable, 2));
  STEP(run(w, older));

  const Graph gap(w);
  CUgraphNode removed = gap.kernel(1);
  CUgraphNode late = gap.kernel(2);
  CUgraphNode early = gap.kernel(3);
  REQUIRE(cuGraphAddDependencies(gap.handle, &early, &late, nullptr, 1));
  REQUIRE(cuGraphDestroyNode(removed));
  STEP(run(w, labelled(gap)));

  const Graph nothing(w);
  STEP(run(w, labelled(nothing)));
}

void branches() {
  support::Workspace w;
  recordGpuWork();
  const Graph forked(w);
  CUgraphNode root = forked.kernel(1);
  forked.kernel(4, {forked.kernel(2, {root}), forked.kernel(3, {root})});
  STEP(run(w, labelled(forked)));

  const Graph inner(w);
  const Graph middle(w);
  const Graph outer(w);
  inner.kernel(4, {inner.kernel(3)});
  middle.child(inner, {middle.kernel(2)});
  outer.kernel(5, {outer.child(middle, {outer.kernel(1)})});
  STEP(run(w, labelled(outer)));
  outer.kernel(6, {outer.child(inner, {support::nodesOf(outer.handle).back()})});
  REQUIRE(cuGraphDestroyNode(outer.empty()));
  STEP(run(w, labelled(outer)));
}

void updates() {
  support::Workspace w;
  recordGpuWork();
  const Graph graph(w);
  CUgraphNode kernel = graph.kernel(1);
  CUgraphNode fill = graph.fill(8, {kernel});
  CUgraphNode download = graph.download(16, {fill});
  CUgraphExec executable = labelled(graph);
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(w, 2);
  const CUDA_MEMSET_NODE_PARAMS longer = fillParams(w, 32);
  const CUDA_MEMCPY3D larger = downloadParams(w, 64);
  REQUIRE(cuGraphExecKernelNodeSetParams(executable, kernel, &wider));
  STEP(run(w, executable));
  REQUIRE(cuGraphExecMemsetNodeSetParams(executable, fill, &longer, w.context));
  REQUIRE(cuGraphExecMemcpyNodeSetParams(executable, download, &larger, w.context));
  STEP(run(w, executable));
  REQUIRE(cuGraphNodeSetEnabled(executable, fill, 0));
  STEP(run(w, executable));

  // Its nodes are made in another order.
  const Graph other(w);
  std::array nodes{other.download(128), other.fill(256), other.kernel(3)};
  REQUIRE(cuGraphAddDependencies(other.handle, &nodes[1], nodes.data(), nullptr, 2));
  REQUIRE(update(executable, other));
  STEP(run(w, executable));
  REQUIRE(cuGraphNodeSetEnabled(executable, fill, 1));
  STEP(cuGraphExecKernelNodeSetParams(executable, nodes[2], &wider));
  STEP(cuGraphExecKernelNodeSetParams(executable, kernel, &wider));
  STEP(run(w, executable));
}

void childUpdates() {
  support::Workspace w;
  recordGpuWork();
  const Graph inner(w);
  const Graph other(w);
  const Graph outer(w);
  inner.kernel(2, {inner.kernel(1)});
  other.kernel(4, {other.kernel(3)});
  CUgraphNode child = outer.child(inner);
  CUgraphExec executable = labelled(outer);
  STEP(run(w, executable));
  REQUIRE(cuGraphExecChildGraphNodeSetParams(executable, child, other.handle));
  STEP(run(w, executable));
  CUgraphNode embedded = support::nodesOf(support::graphOf(child))[1];
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(w, 5);
  STEP(cuGraphExecKernelNodeSetParams(executable, embedded, &wider));
  STEP(run(w, executable));
}

void wholeGraphs() {
  support::Workspace w;
  recordGpuWork();
  recordKinds({CUPTI_ACTIVITY_KIND_GRAPH_TRACE});
  const Graph graph(w);
  graph.fill(8, {graph.kernel(1)});
  CUgraphExec executable = labelled(graph);
  STEP(run(w, executable, 2));
  STEP(w.spin(0));
  REQUIRE(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  STEP(run(w, executable));
  const Graph nothing(w);
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  STEP(run(w, labelled(nothing)));
}

const Scenario kGraphLaunches("graph_launches", graphLaunches);
const Scenario kBranches("graph_branches", branches);
const Scenario kUpdates("graph_updates", updates);
const Scenario kChildUpdates("graph_child_updates", childUpdates);
const Scenario kWholeGraphs("graph_trace", wholeGraphs);

}  // namespace
}  // namespace conformance

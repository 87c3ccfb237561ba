#include <optional>

#include "account.h"
#include "support/graphs.h"

namespace conformance {
namespace {

using support::Graph;

void watchGraphs() {
  watchResources(
      watchDomains({}),
      {CUPTI_CBID_RESOURCE_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
       CUPTI_CBID_RESOURCE_GRAPH_CLONED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING,
       CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
       CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED,
       CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING,
       CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
       CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
       CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED, CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS});
}

void building() {
  support::Workspace w;
  watchGraphs();
  std::optional<Graph> graph;
  CUgraphNode kernel = nullptr;
  CUgraphNode fill = nullptr;
  CUgraphNode empty = nullptr;
  CUgraph clone = nullptr;
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(w, 2);
  STEP(graph.emplace(w).handle == nullptr);
  STEP(!(kernel = graph->kernel(1)));
  STEP(!(fill = graph->fill(8, {kernel})));
  STEP(!(empty = graph->empty({kernel, fill})));
  STEP(cuGraphRemoveDependencies(graph->handle, &kernel, &empty, nullptr, 1));
  STEP(cuGraphAddDependencies(graph->handle, &kernel, &empty, nullptr, 1));
  STEP(cuGraphKernelNodeSetParams(kernel, &wider));
  STEP(cuGraphClone(&clone, graph->handle));
  STEP(cuGraphDestroyNode(fill));
  STEP(cuGraphDestroy(clone));
  STEP(cuGraphClone(&clone, graph->handle));
  STEP(cuGraphAddKernelNode(&kernel, graph->handle, nullptr, 0, nullptr));
}

void executables() {
  support::Workspace w;
  watchGraphs();
  const Graph graph(w);
  const Graph other(w);
  CUgraphNode kernel = graph.kernel(1);
  CUgraphNode fill = graph.fill(8, {kernel});
  other.fill(16, {other.kernel(3)});
  const CUDA_KERNEL_NODE_PARAMS wider = incrementParams(w, 2);
  const CUDA_MEMSET_NODE_PARAMS longer = fillParams(w, 32);
  CUgraphExec executable = nullptr;
  STEP(!(executable = graph.instantiate()));
  STEP(cuGraphLaunch(executable, w.stream));
  STEP(cuGraphExecKernelNodeSetParams(executable, kernel, &wider));
  STEP(cuGraphExecMemsetNodeSetParams(executable, fill, &longer, w.context));
  STEP(cuGraphNodeSetEnabled(executable, kernel, 0));
  STEP(update(executable, other));
  REQUIRE(cuCtxSynchronize());
  STEP(cuGraphDestroy(graph.handle));
  STEP(cuGraphExecDestroy(executable));
}

void children() {
  support::Workspace w;
  watchGraphs();
  const Graph inner(w);
  const Graph outer(w);
  inner.kernel(2, {inner.kernel(1)});
  CUgraphNode first = outer.kernel(3);
  CUgraphNode child = nullptr;
  CUgraph clone = nullptr;
  CUgraphExec executable = nullptr;
  STEP(!(child = outer.child(inner, {first})));
  outer.kernel(4, {child});
  STEP(!support::graphOf(child));
  STEP(cuGraphClone(&clone, outer.handle));
  STEP(!(executable = outer.instantiate()));
  STEP(cuGraphExecChildGraphNodeSetParams(executable, child, inner.handle));
  STEP(cuGraphDestroy(clone));
}

void capture() {
  support::Workspace w;
  watchGraphs();
  CUstream side = nullptr;
  CUevent event = nullptr;
  CUgraph graph = nullptr;
  REQUIRE(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
  REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  STEP(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  STEP(w.spin(0));
  STEP(cuEventRecord(event, w.stream));
  STEP(cuStreamWaitEvent(side, event, 0));
  STEP(cuMemsetD8Async(w.device, 0, 8, side));
  STEP(cuMemcpyDtoHAsync(w.pinned, w.device + 8, 8, w.stream));
  STEP(cuEventRecord(event, side));
  STEP(cuStreamWaitEvent(w.stream, event, 0));
  STEP(cuLaunchHostFunc(
      w.stream, [](void*) {}, nullptr));
  STEP(cuStreamEndCapture(w.stream, &graph));

  STEP(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  STEP(w.spin(0));
  STEP(cuStreamSynchronize(w.stream));
  STEP(cuStreamEndCapture(w.stream, &graph));
}

const Scenario kBuilding("graph_building", building);
const Scenario kExecutables("graph_executables", executables);
const Scenario kChildren("graph_children", children);
const Scenario kCapture("graph_capture", capture);

}  // namespace
}  // namespace conformance

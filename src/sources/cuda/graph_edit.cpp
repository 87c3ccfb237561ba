// Calls that build, edit and destroy graphs. They are always observed, so that ids follow the order
// of creation and are never those of a past graph.
#include <cstring>

#include "graph/deferred_snapshot.h"
#include "graph/stamps/embedding.h"
#include "graph/stamps/executable_stamps.h"
#include "graph/structure/bodies.h"
#include "graph/structure/hidden.h"
#include "graph/structure/kernel_edits.h"
#include "records/kernel_record.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/graph_callbacks.h"
#include "sources/cuda/reports/module_events.h"

namespace tracecup::cuda {
namespace {

using enum When;

template <typename Params>
CUgraph childGraphIn(const Params& params) {
  if constexpr (requires { params.childGraph; }) return params.childGraph;
  if constexpr (requires { params.nodeParams->graph; }) {
    if (params.nodeParams != nullptr && params.nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
      return params.nodeParams->graph.graph;
  }
  return nullptr;
}

void removeStampsCopiedInto(CUgraphNode node, CUgraph given) {
  CUgraph child = nullptr;
  if (given != nullptr && graph::anyNodeIsHidden() &&
      driver::cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS)
    graph::removeCopiedStamps(child, given);
}

template <typename Params>
void addNode(ApiCall& call, const Params& params) {
  graph::prepareToBeCopied(childGraphIn(params));
  if (!call.proceed()) return;
  removeStampsCopiedInto(*params.phGraphNode, childGraphIn(params));
  graph::learnNewNode(params.hGraph, *params.phGraphNode, call.stack());
  if constexpr (requires { params.nodeParams->conditional; }) {
    const auto& conditional = params.nodeParams->conditional;
    if (params.nodeParams->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      graph::learnBodies(*params.phGraphNode, {conditional.phGraph_out, conditional.size});
  }
  if constexpr (requires { params.nodeParams->kern; }) {
    if (modulesAreWatched()) noteUseOfKernel(model::functionOf(*params.nodeParams), nullptr);
  }
  if (graphsAreWatched()) announceNewNode(params.hGraph, *params.phGraphNode, childGraphIn(params));
}

// Both come after the call, since only the driver can tell that the edges are valid.
template <typename Params>
void changeEdges(ApiCall& call, const Params& params, CUpti_CallbackIdResource id) {
  if (!graphsAreWatched() || !call.proceed()) return;
  for (size_t i = 0; i < params.numDependencies; ++i)
    announceDependency(id, params.hGraph, params.from[i], params.to[i]);
}

template <typename Params>
void editKernel(ApiCall& call, const Params& params) {
  if (!call.proceed()) return graph::noteKernelEdit(params.hNode, nullptr);
  // The newer struct starts with the older one.
  CUDA_KERNEL_NODE_PARAMS kernel{};
  std::memcpy(&kernel, params.nodeParams, sizeof *params.nodeParams);
  graph::noteKernelEdit(params.hNode, &kernel);
}

template <typename Params>
void editNode(ApiCall& call, const Params& params) {
  CUgraph child = childGraphIn(params);
  if (child == nullptr || params.hNode == nullptr) return;
  CUgraph old = graph::knownNode(params.hNode).child;
  graph::detachExecutablesFrom(old);
  graph::prepareToBeCopied(child);
  if (!call.proceed()) return;
  graph::forgetGraph(old);
  removeStampsCopiedInto(params.hNode, child);
  graph::learnNewChild(params.hNode);
}

void destroyGraph(ApiCall& call, CUgraph graph) {
  // The driver refuses a part of another graph, whose stamps must then stay hidden.
  if (graph::anyNodeIsHidden() && !graph::isTopLevel(graph) && !graph::hiddenIn(graph).isEmpty()) {
    if (call.proceed()) graph::forgetGraph(graph);
    return;
  }
  if (graphsAreWatched() && graph != nullptr) {
    graph::learnNodesOf(graph);
    announceEndOfGraph(graph);
  }
  const bool isKept = graph::leaveToExecutables(graph);
  graph::forgetGraph(graph);
  if (graph::leaveToSnapshot(graph) || isKept) call.succeed();
}

void destroyNode(CUgraphNode node) {
  if (node == nullptr || graph::isBesideMemoryNodes(node)) return;
  if (graph::anyNodeIsHidden()) {
    const graph::KnownNode known = graph::knownNode(node);
    graph::prepareForRemovalIn(known.graph);
    graph::detachExecutablesFrom(known.child);
    for (CUgraph body : graph::bodiesOf(node)) graph::detachExecutablesFrom(body);
  }
  if (graphsAreWatched()) announceEndOfNode(node);
  graph::forgetNode(node);
}

void addNodeHandlers(Handlers& handlers) {
  handlers.add<
      cuGraphAddNode_params, cuGraphAddNode_v2_params, cuGraphAddNode_v3_params,
      cuGraphAddKernelNode_params, cuGraphAddKernelNode_v2_params, cuGraphAddMemcpyNode_params,
      cuGraphAddMemsetNode_params, cuGraphAddHostNode_params, cuGraphAddChildGraphNode_params,
      cuGraphAddEmptyNode_params, cuGraphAddEventRecordNode_params, cuGraphAddEventWaitNode_params,
      cuGraphAddExternalSemaphoresSignalNode_params, cuGraphAddExternalSemaphoresWaitNode_params,
      cuGraphAddBatchMemOpNode_params, cuGraphAddMemAllocNode_params, cuGraphAddMemFreeNode_params>(
      kAlways, [](ApiCall& call, const auto& p) { addNode(call, p); });
  handlers.add<cuGraphChildGraphNodeGetGraph_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) graph::learnNodesOf(*p.phGraph);
  });
  handlers.add<cuGraphNodeSetParams_params, cuGraphNodeSetParams_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { editNode(call, p); });
  handlers.add<cuGraphKernelNodeSetParams_params, cuGraphKernelNodeSetParams_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { editKernel(call, p); });
  handlers.add<cuGraphDestroyNode_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { destroyNode(p.hNode); });
  handlers.add<cuGraphAddDependencies_params, cuGraphAddDependencies_v2_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) {
        changeEdges(call, p, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
      });
  handlers.add<cuGraphRemoveDependencies_params, cuGraphRemoveDependencies_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        graph::prepareForRemovalIn(p.hGraph);
        changeEdges(call, p, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING);
      });
}

}  // namespace

void addGraphHandlers(Handlers& handlers) {
  addNodeHandlers(handlers);
  handlers.add<cuGraphCreate_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    graph::learnNewGraph(*p.phGraph);
    if (graphsAreWatched()) announceNewGraph(*p.phGraph);
  });
  handlers.add<cuGraphClone_params>(kAlways, [](ApiCall& call, const auto& p) {
    graph::prepareToBeCopied(p.originalGraph);
    if (!call.proceed()) return;
    graph::removeCopiedStamps(*p.phGraphClone, p.originalGraph);
    graph::learnClone(*p.phGraphClone, p.originalGraph);
    if (graphsAreWatched()) announceClone(*p.phGraphClone, p.originalGraph);
  });
  handlers.add<cuGraphDestroy_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroyGraph(call, p.hGraph); });
}

}  // namespace tracecup::cuda

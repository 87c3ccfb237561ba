// Calls that build, edit and destroy graphs. They are always observed, so that ids follow the order
// of creation and are never those of a past graph.
#include "model/graph.h"

#include <cstring>

#include "intercept/gates.h"
#include "intercept/graph_callbacks.h"
#include "intercept/graph_loan.h"
#include "intercept/handlers.h"
#include "intercept/kernel_record.h"
#include "intercept/module_events.h"
#include "model/kernel_edits.h"

namespace tracecup::intercept {
namespace {

using enum Handler::When;

template <typename Params>
CUgraph childGraphIn(const Params& params) {
  if constexpr (requires { params.childGraph; }) return params.childGraph;
  if constexpr (requires { params.nodeParams->graph; }) {
    if (params.nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH) return params.nodeParams->graph.graph;
  }
  return nullptr;
}

template <typename Params>
void addNode(ApiCall& call, const Params& params) {
  if (!call.proceed()) return;
  model::learnNewNode(params.hGraph, *params.phGraphNode);
  if constexpr (requires { params.nodeParams->kern; }) {
    if (modulesAreWatched) noteUseOfKernel(model::functionOf(*params.nodeParams), nullptr);
  }
  if (graphsAreWatched) announceNewNode(params.hGraph, *params.phGraphNode, childGraphIn(params));
}

// Both come after the call, since only the driver can tell that the edges are valid.
template <typename Params>
void changeEdges(ApiCall& call, const Params& params, CUpti_CallbackIdResource id) {
  if (!graphsAreWatched || !call.proceed()) return;
  for (size_t i = 0; i < params.numDependencies; ++i)
    announceDependency(id, params.hGraph, params.from[i], params.to[i]);
}

template <typename Params>
void editKernel(ApiCall& call, const Params& params) {
  if (!call.proceed()) return model::noteKernelEdit(params.hNode, nullptr);
  // The newer struct starts with the older one.
  CUDA_KERNEL_NODE_PARAMS kernel{};
  std::memcpy(&kernel, params.nodeParams, sizeof *params.nodeParams);
  model::noteKernelEdit(params.hNode, &kernel);
}

void destroyGraph(ApiCall& call, CUgraph graph) {
  if (graphsAreWatched && graph != nullptr) {
    model::learnNodesOf(graph);
    announceEndOfGraph(graph);
  }
  model::forgetGraph(graph);
  if (leaveToBorrower(graph)) call.succeed();
}

void destroyNode(CUgraphNode node) {
  if (graphsAreWatched && node != nullptr) announceEndOfNode(node);
  model::forgetNode(node);
}

void addNodeHandlers(Handlers& handlers) {
  handlers.add<
      cuGraphAddNode_params, cuGraphAddNode_v2_params, cuGraphAddKernelNode_params,
      cuGraphAddKernelNode_v2_params, cuGraphAddMemcpyNode_params, cuGraphAddMemsetNode_params,
      cuGraphAddHostNode_params, cuGraphAddChildGraphNode_params, cuGraphAddEmptyNode_params,
      cuGraphAddEventRecordNode_params, cuGraphAddEventWaitNode_params,
      cuGraphAddExternalSemaphoresSignalNode_params, cuGraphAddExternalSemaphoresWaitNode_params,
      cuGraphAddBatchMemOpNode_params, cuGraphAddMemAllocNode_params, cuGraphAddMemFreeNode_params>(
      kAlways, [](ApiCall& call, const auto& p) { addNode(call, p); });
  handlers.add<cuGraphChildGraphNodeGetGraph_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::learnNodesOf(*p.phGraph);
  });
  handlers.add<cuGraphGetNodes_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed() && p.nodes != nullptr) model::learnNodesOf(p.hGraph);
  });
  handlers.add<cuGraphKernelNodeSetParams_params, cuGraphKernelNodeSetParams_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { editKernel(call, p); });
  handlers.add<cuGraphDestroyNode_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { destroyNode(p.hNode); });
  handlers.add<cuGraphAddDependencies_params, cuGraphAddDependencies_v2_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) {
        changeEdges(call, p, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
      });
  handlers.add<cuGraphRemoveDependencies_params, cuGraphRemoveDependencies_v2_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) {
        changeEdges(call, p, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING);
      });
}

}  // namespace

void addGraphHandlers(Handlers& handlers) {
  addNodeHandlers(handlers);
  handlers.add<cuGraphCreate_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    model::learnNewGraph(*p.phGraph);
    if (graphsAreWatched) announceNewGraph(*p.phGraph);
  });
  handlers.add<cuGraphClone_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    model::learnClone(*p.phGraphClone, p.originalGraph);
    if (graphsAreWatched) announceClone(*p.phGraphClone, p.originalGraph);
  });
  handlers.add<cuGraphDestroy_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroyGraph(call, p.hGraph); });
}

}  // namespace tracecup::intercept

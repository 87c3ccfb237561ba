// Calls that change an executable graph. They are always observed, since tracing may start later.
#include <concepts>
#include <cstring>

#include "graph/structure/hidden.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/graph_callbacks.h"
#include "sources/cuda/work/executables.h"

namespace tracecup::cuda {
namespace {

// Each newer struct for a type of node starts with the older one.
template <typename Older>
CUgraphNodeParams widened(CUgraphNodeType type, const Older& older) {
  CUgraphNodeParams params{};
  params.type = type;
  std::memcpy(&params.reserved1, &older, sizeof older);
  return params;
}

CUgraphNodeParams paramsOf(const std::same_as<cuGraphExecNodeSetParams_params> auto& p) {
  return *p.nodeParams;
}

CUgraphNodeParams paramsOf(const cuGraphExecKernelNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_KERNEL, *p.nodeParams);
}

CUgraphNodeParams paramsOf(const cuGraphExecKernelNodeSetParams_v2_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_KERNEL, *p.nodeParams);
}

CUgraphNodeParams paramsOf(const cuGraphExecMemcpyNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY_NODE_PARAMS{0, 0, p.ctx, *p.copyParams});
}

CUgraphNodeParams paramsOf(const cuGraphExecMemsetNodeSetParams_params& p) {
  CUgraphNodeParams params = widened(CU_GRAPH_NODE_TYPE_MEMSET, *p.memsetParams);
  params.memset.ctx = p.ctx;
  return params;
}

CUgraphNodeParams paramsOf(const cuGraphExecHostNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_HOST, *p.nodeParams);
}

CUgraphNodeParams paramsOf(const cuGraphExecEventRecordNodeSetEvent_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_EVENT_RECORD, CUDA_EVENT_RECORD_NODE_PARAMS{p.event});
}

CUgraphNodeParams paramsOf(const cuGraphExecEventWaitNodeSetEvent_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_WAIT_EVENT, CUDA_EVENT_WAIT_NODE_PARAMS{p.event});
}

CUgraphNodeParams paramsOf(const cuGraphExecExternalSemaphoresSignalNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, *p.nodeParams);
}

CUgraphNodeParams paramsOf(const cuGraphExecExternalSemaphoresWaitNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, *p.nodeParams);
}

CUgraphNodeParams paramsOf(const cuGraphExecBatchMemOpNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, *p.nodeParams);
}

void setParams(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams& params) {
  const std::shared_ptr<graph::Executable> executable = executableOf(handle);
  const std::optional<size_t> index = executable->setParams(node, params);
  if (index && graphsAreWatched()) announceNewParams(*executable, *index);
}

void setChild(ApiCall& call, CUgraphExec handle, CUgraphNode node, CUgraph child) {
  if (handle != nullptr)
    executableOf(handle)->setChild(node, child, [&] { return call.proceed(); });
}

template <typename Params>
void change(ApiCall& call, const Params& params) {
  if constexpr (requires { params.nodeParams->graph; }) {
    if (params.nodeParams != nullptr && params.nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
      return setChild(call, params.hGraphExec, params.hNode, params.nodeParams->graph.graph);
  }
  if (call.proceed()) setParams(params.hGraphExec, params.hNode, paramsOf(params));
}

void hide(CUgraphNode* node) {
  if (node != nullptr && graph::isHidden(*node)) *node = nullptr;
}

// Such a graph got no stamps, so the driver found only that it has fewer nodes.
void nameRetypedNode(graph::Executable& executable, CUgraph graph, CUgraphExecUpdateResult* result,
                     CUgraphNode* errorNode) {
  if (result == nullptr || *result != CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED) return;
  CUgraphNode node = executable.retypedNodeOf(graph);
  if (node == nullptr) return;
  *result = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (errorNode != nullptr) *errorNode = node;
}

template <typename Params>
void update(ApiCall& call, const Params& params) {
  if (params.hGraphExec == nullptr) return;
  const std::shared_ptr<graph::Executable> executable = executableOf(params.hGraphExec);
  if (executable->update(params.hGraph, [&] { return call.proceed(); })) {
    if (graphsAreWatched()) announceUpdate(*executable, params.hGraph);
  } else if constexpr (requires { params.hErrorNode_out; }) {
    hide(params.hErrorNode_out);
    nameRetypedNode(*executable, params.hGraph, params.updateResult_out, params.hErrorNode_out);
  } else if (params.resultInfo != nullptr) {
    hide(&params.resultInfo->errorNode);
    hide(&params.resultInfo->errorFromNode);
    nameRetypedNode(*executable, params.hGraph, &params.resultInfo->result,
                    &params.resultInfo->errorNode);
  }
}

}  // namespace

void addGraphUpdateHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuGraphExecNodeSetParams_params, cuGraphExecKernelNodeSetParams_params,
               cuGraphExecKernelNodeSetParams_v2_params, cuGraphExecMemcpyNodeSetParams_params,
               cuGraphExecMemsetNodeSetParams_params, cuGraphExecHostNodeSetParams_params,
               cuGraphExecEventRecordNodeSetEvent_params, cuGraphExecEventWaitNodeSetEvent_params,
               cuGraphExecExternalSemaphoresSignalNodeSetParams_params,
               cuGraphExecExternalSemaphoresWaitNodeSetParams_params,
               cuGraphExecBatchMemOpNodeSetParams_params>(
      kAlways, [](ApiCall& call, const auto& p) { change(call, p); });
  handlers.add<cuGraphExecChildGraphNodeSetParams_params>(
      kAlways,
      [](ApiCall& call, const auto& p) { setChild(call, p.hGraphExec, p.hNode, p.childGraph); });
  handlers.add<cuGraphNodeSetEnabled_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) executableOf(p.hGraphExec)->setEnabled(p.hNode, p.isEnabled != 0);
  });
  handlers.add<cuGraphExecUpdate_params, cuGraphExecUpdate_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { update(call, p); });
}

}  // namespace tracecup::cuda

// Calls that change an executable graph. They are always observed, since tracing may start later.
#include <concepts>
#include <cstring>

#include "intercept/executables.h"
#include "intercept/gates.h"
#include "intercept/graph_callbacks.h"
#include "intercept/graph_loan.h"
#include "intercept/handlers.h"

namespace tracecup::intercept {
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

CUgraphNodeParams paramsOf(const cuGraphExecChildGraphNodeSetParams_params& p) {
  return widened(CU_GRAPH_NODE_TYPE_GRAPH, CUDA_CHILD_GRAPH_NODE_PARAMS{.graph = p.childGraph});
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
  const std::shared_ptr<Executable> executable = executableOf(handle);
  const std::optional<size_t> index = executable->setParams(node, params);
  if (index && graphsAreWatched) announceNewParams(*executable, *index);
}

void update(ApiCall& call, CUgraphExec handle, CUgraph graph) {
  prepareForUpdate(handle, graph);
  if (!call.proceed()) return;
  const std::shared_ptr<Executable> executable = executableOf(handle);
  lend(graph, executable);
  if (graphsAreWatched) announceUpdate(*executable, graph);
}

}  // namespace

void addGraphUpdateHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers.add<cuGraphExecNodeSetParams_params, cuGraphExecKernelNodeSetParams_params,
               cuGraphExecKernelNodeSetParams_v2_params, cuGraphExecMemcpyNodeSetParams_params,
               cuGraphExecMemsetNodeSetParams_params, cuGraphExecHostNodeSetParams_params,
               cuGraphExecChildGraphNodeSetParams_params, cuGraphExecEventRecordNodeSetEvent_params,
               cuGraphExecEventWaitNodeSetEvent_params,
               cuGraphExecExternalSemaphoresSignalNodeSetParams_params,
               cuGraphExecExternalSemaphoresWaitNodeSetParams_params,
               cuGraphExecBatchMemOpNodeSetParams_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) setParams(p.hGraphExec, p.hNode, paramsOf(p));
      });
  handlers.add<cuGraphNodeSetEnabled_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) executableOf(p.hGraphExec)->setEnabled(p.hNode, p.isEnabled != 0);
  });
  handlers.add<cuGraphExecUpdate_params, cuGraphExecUpdate_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { update(call, p.hGraphExec, p.hGraph); });
}

}  // namespace tracecup::intercept

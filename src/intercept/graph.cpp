// Always observed, so that ids follow the order of creation and are never those of a past graph.
#include "model/graph.h"

#include "driver/driver.h"
#include "intercept/gates.h"
#include "intercept/handlers.h"
#include "intercept/module_events.h"
#include "intercept/submission.h"
#include "model/known_streams.h"

namespace tracecup::intercept {
namespace {

using enum Handler::When;

void beginCapture(ApiCall& call, bool createsGraph) {
  // The last moment at which the driver describes these two.
  model::knownStream(CU_STREAM_LEGACY);
  model::knownStream(call.stream());
  if (!submitUntimed(call, call.stream())) return;
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  driver::cuStreamGetCaptureInfo(call.stream(), &status, nullptr, &graph, nullptr, nullptr,
                                 nullptr);
  if (graph == nullptr) return;
  if (createsGraph) model::learnNewGraph(graph);
  model::setCapture(call.stream(), graph);
}

void endCapture(ApiCall& call, CUgraph* result) {
  const auto stream = model::knownStream(call.stream());
  CUgraph graph = stream ? stream->capture : nullptr;
  // First, because a capture that fails destroys its graph.
  model::setCapture(call.stream(), nullptr);
  if (submitUntimed(call, call.stream())) {
    if (result != nullptr) model::learnNodesOf(*result);
  } else if (model::isCapturing(call.stream())) {
    model::setCapture(call.stream(), graph);
  } else if (graph != nullptr) {
    model::forgetGraph(graph);
  }
}

template <typename Params>
void addNode(ApiCall& call, const Params& params) {
  if (!call.proceed()) return;
  model::learnNewNode(params.hGraph, *params.phGraphNode);
  if constexpr (requires { params.nodeParams->kern; }) {
    const auto& kernel = *params.nodeParams;
    if (!modulesAreWatched) return;
    noteUseOfKernel(
        kernel.func != nullptr ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern), nullptr);
  }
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
    if (call.proceed()) model::learnChildGraph(p.hNode, *p.phGraph);
  });
  handlers.add<cuGraphGetNodes_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed() && p.nodes != nullptr) model::learnNodesOf(p.hGraph);
  });
  handlers.add<cuGraphDestroyNode_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { model::forgetNode(p.hNode); });
}

}  // namespace

void addGraphHandlers(Handlers& handlers) {
  addNodeHandlers(handlers);
  handlers.add<cuGraphCreate_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::learnNewGraph(*p.phGraph);
  });
  handlers.add<cuGraphClone_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    model::learnNewGraph(*p.phGraphClone);
    model::learnNodesOf(*p.phGraphClone);
  });
  handlers.add<cuGraphInstantiate_params, cuGraphInstantiate_v2_params,
               cuGraphInstantiateWithFlags_params, cuGraphInstantiateWithParams_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) model::learnNewGraph(*p.phGraphExec);
      });
  handlers.add<cuGraphDestroy_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { model::forgetGraph(p.hGraph); });
  handlers.add<cuGraphExecDestroy_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { model::forgetGraph(p.hGraphExec); });

  handlers.add<cuStreamBeginCapture_params, cuStreamBeginCapture_v2_params>(
      kAlways, [](ApiCall& call, const auto& /*p*/) { beginCapture(call, true); });
  handlers.add<cuStreamBeginCaptureToGraph_params>(
      kAlways, [](ApiCall& call, const auto& /*p*/) { beginCapture(call, false); });
  handlers.add<cuStreamEndCapture_params>(
      kAlways, [](ApiCall& call, const auto& p) { endCapture(call, p.phGraph); });
}

}  // namespace tracecup::intercept

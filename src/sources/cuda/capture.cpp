#include "sources/cuda/capture.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/gates.h"
#include "graph/stamps/embedding.h"
#include "graph/structure/ids.h"
#include "model/known_streams.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/graph_callbacks.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::intercept {
namespace {

using model::capturesUnderWay;

struct Capture {
  explicit Capture(CUstream stream) {
    CUstreamCaptureStatus status{};
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    driver::cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &nodes, &edges, &count);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) graph = nullptr;
    if (graph != nullptr) latest.assign(nodes, nodes + count);
  }

  CUgraph graph = nullptr;
  graph::Nodes latest;
};

void beginCapture(ApiCall& call, bool createsGraph) {
  // The last moment at which the driver describes these two.
  model::knownStream(CU_STREAM_LEGACY);
  model::knownStream(call.stream());
  // First, so that no other thread takes the context for free of captures meanwhile.
  ++capturesUnderWay;
  CUgraph graph = submitUntimed(call, call.stream()) ? Capture(call.stream()).graph : nullptr;
  if (graph == nullptr) {
    --capturesUnderWay;
    return;
  }
  model::setCapture(call.stream(), graph);
  if (!createsGraph) return graph::learnNodesOf(graph);
  graph::learnNewGraph(graph);
  if (graphsAreWatched) announceNewGraph(graph);
}

void endCapture(ApiCall& call, CUgraph* result) {
  const auto stream = model::knownStream(call.stream());
  CUgraph graph = stream ? stream->capture : nullptr;
  // First, because a capture that fails destroys its graph.
  model::setCapture(call.stream(), nullptr);
  const bool succeeded = submitUntimed(call, call.stream());
  if (!succeeded && model::isCapturing(call.stream()))
    return model::setCapture(call.stream(), graph);
  if (succeeded && result != nullptr) graph::learnNodesOf(*result);
  if (graph == nullptr) return;
  --capturesUnderWay;
  if (succeeded) return;
  if (graphsAreWatched) announceEndOfGraph(graph);
  graph::forgetGraph(graph);
}

// Nothing if the call cannot have added a node.
std::optional<CUstream> streamThatMayCapture(const ApiCall& call) {
  const ApiFunction& function = call.function();
  if (function.plainId == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx) {
    CUstream stream = call.params<cuLaunchKernelEx_params>().config->hStream;
    return stream != nullptr ? stream : call.defaultStream();
  }
  const bool hasStream =
      function.streamOffset != ApiFunction::kNoStream || function.usesPerThreadStream;
  if (!hasStream || std::string_view(function.name).starts_with("cuStreamDestroy"))
    return std::nullopt;
  return call.stream();
}

}  // namespace

void announceCapturedNodes(const ApiCall& call) try {
  if (capturesUnderWay == 0 || call.status() != CUDA_SUCCESS) return;
  const std::optional<CUstream> stream = streamThatMayCapture(call);
  if (!stream) return;
  const Capture capture(*stream);
  const graph::Nodes added = graph::withAncestors(capture.latest, graph::isKnownNode);
  for (CUgraphNode node : added) graph::learnNewNode(capture.graph, node);
  for (CUgraphNode node : added) announceNewNode(capture.graph, node);
} catch (const driver::Error& error) {
  warn(diagnostic::kGraphCallbacksMissing,
       formatted("a captured node has no callbacks ({})", error.what()));
}

void addCaptureHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers.add<cuStreamBeginCapture_params, cuStreamBeginCapture_v2_params>(
      kAlways, [](ApiCall& call, const auto& /*p*/) { beginCapture(call, true); });
  handlers.add<cuStreamBeginCaptureToGraph_params>(kAlways, [](ApiCall& call, const auto& p) {
    // If the capture fails, nothing tells whether the graph has gone.
    graph::removeStampsFrom(p.hGraph);
    beginCapture(call, false);
  });
  handlers.add<cuStreamEndCapture_params>(
      kAlways, [](ApiCall& call, const auto& p) { endCapture(call, p.phGraph); });
}

}  // namespace tracecup::intercept

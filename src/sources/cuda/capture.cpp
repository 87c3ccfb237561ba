// Calls that begin and end a stream capture.
#include "base/diagnostics.h"
#include "dispatch/call_stacks.h"
#include "graph/stamps/embedding.h"
#include "graph/structure/ids.h"
#include "model/known_streams.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/captured_nodes.h"
#include "sources/cuda/reports/graph_callbacks.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {
namespace {

// Nodes keep their stacks also while nothing is traced, and calls are otherwise not seen then.
void followCaptures() {
  if (dispatch::nodesKeepStacks() && dispatch::clientsWithRecords().isEmpty())
    dispatch::updateGates();
}

void beginCapture(ApiCall& call, bool createsGraph) {
  // The last moment at which the driver describes these two.
  model::knownStream(CU_STREAM_LEGACY);
  model::knownStream(call.stream());
  // First, so that no other thread takes the context for free of captures meanwhile.
  model::noteCaptureBegins();
  CUgraph graph = submitUntimed(call, call.stream()) ? Capture(call.stream()).graph : nullptr;
  if (graph == nullptr) {
    model::noteCaptureEnded();
    return;
  }
  model::setCapture(call.stream(), graph);
  followCaptures();
  if (!createsGraph) return graph::learnNodesOf(graph);
  graph::learnNewGraph(graph);
  if (graphsAreWatched()) announceNewGraph(graph);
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
  model::noteCaptureEnded();
  followCaptures();
  if (succeeded) return;
  if (graphsAreWatched()) announceEndOfGraph(graph);
  graph::forgetGraph(graph);
}

}  // namespace

void addCaptureHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuStreamBeginCapture_params, cuStreamBeginCapture_v2_params>(
      kAlways, [](ApiCall& call, const auto& /*p*/) { beginCapture(call, true); });
  handlers.add<cuStreamBeginCaptureToGraph_params>(kAlways, [](ApiCall& call, const auto& p) {
    // If the capture fails, nothing tells whether the graph has gone.
    graph::removeStampsFrom(p.hGraph);
    beginCapture(call, false);
  });
  handlers.add<cuStreamBeginRecaptureToGraph_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (graph::hasStampsForGood(p.hGraph)) {
      warn(diagnostic::kGraphChanged,
           "a graph with memory nodes is captured again, which may fail since it has stamps; set "
           "TRACECUP_CLONE_GRAPHS=0");
    }
    beginCapture(call, false);
  });
  handlers.add<cuStreamEndCapture_params>(
      kAlways, [](ApiCall& call, const auto& p) { endCapture(call, p.phGraph); });
}

}  // namespace tracecup::cuda

#include "sources/cuda/reports/captured_nodes.h"

#include <optional>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "graph/structure/ids.h"
#include "graph/structure/shape.h"
#include "model/stream.h"
#include "sources/cuda/reports/graph_callbacks.h"

namespace tracecup::cuda {
namespace {

// Nothing if the call cannot have added a node.
std::optional<CUstream> streamThatMayCapture(const dispatch::ApiCall& call) {
  const dispatch::ApiFunction& function = call.function();
  if (function.plainId == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx) {
    CUstream stream = call.params<cuLaunchKernelEx_params>().config->hStream;
    return stream != nullptr ? stream : call.defaultStream();
  }
  const bool hasStream =
      function.streamOffset != dispatch::ApiFunction::kNoStream || function.usesPerThreadStream;
  if (!hasStream) return std::nullopt;
  return call.stream();
}

}  // namespace

void learnCapturedNodes(const dispatch::ApiCall& call, bool announces) try {
  if (!model::anyCaptureIsUnderWay() || call.status() != CUDA_SUCCESS) return;
  const std::optional<CUstream> stream = streamThatMayCapture(call);
  if (!stream) return;
  const Capture capture(*stream);
  const graph::Nodes added = graph::withAncestors(capture.latest, graph::isKnownNode);
  for (CUgraphNode node : added) graph::learnNewNode(capture.graph, node, call.stack());
  if (!announces) return;
  for (CUgraphNode node : added) announceNewNode(capture.graph, node);
} catch (const driver::Error& error) {
  warn(diagnostic::kGraphCallbacksMissing,
       formatted("a captured node has no callbacks or stack ({})", error.what()));
}

}  // namespace tracecup::cuda

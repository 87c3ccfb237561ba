// CUPTI's Activity API: the ids that records use.
#include <cupti.h>

#include "cupti/guarded.h"
#include "driver/scopes.h"
#include "graph/structure/ids.h"
#include "model/event.h"
#include "model/known_streams.h"

using namespace tracecup;
using namespace tracecup::cupti;

namespace {

template <typename Handle>
CUptiResult getGraphId(Handle graph, uint32_t* id) {
  if (graph == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  return answer(id, [&] { return graph::graphIdOf(graph); });
}

}  // namespace

CUptiResult cuptiGetContextId(CUcontext context, uint32_t* contextId) {
  return guarded([&] {
    if (contextId == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    const model::Context* known = model::contextOf(context);
    if (known == nullptr && context != nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
    // The header promises an error for a null context, but NVIDIA's library succeeds.
    *contextId = known != nullptr ? known->id : 0;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* deviceId) {
  return guarded([&] {
    if (deviceId == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    const model::Context* known = model::contextOrCurrent(context);
    if (known == nullptr) return CUPTI_ERROR_INVALID_DEVICE;
    *deviceId = static_cast<uint32_t>(known->device);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t* streamId) {
  return guarded([&] {
    if (streamId == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    if (context == nullptr && stream == nullptr) return CUPTI_ERROR_INVALID_STREAM;
    // Each context has its own default streams.
    std::optional<driver::InContext> inContext;
    if (context != nullptr && model::isBuiltIn(stream)) inContext.emplace(context);
    const auto known = model::knownStream(model::explicitStream(stream, perThreadStream != 0));
    // NVIDIA's library does not check that the stream is the context's, whatever the header says.
    if (!known) return CUPTI_ERROR_INVALID_STREAM;
    *streamId = static_cast<uint32_t>(known->id);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t* streamId) {
  return cuptiGetStreamIdEx(context, stream, 0, streamId);
}

// JAX passes executable graphs to this too.
CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t* pId) { return getGraphId(graph, pId); }

CUptiResult cuptiGetGraphExecId(CUgraphExec graphExec, uint32_t* pId) {
  return getGraphId(graphExec, pId);
}

#if TRACECUP_HAS_NEWEST_CUPTI
CUptiResult cuptiGetCudaEventId(CUevent event, uint32_t* pEventId) {
  if (event == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  return answer(pEventId, [&] { return model::eventOf(event).id; });
}
#endif

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* nodeId) {
  if (node == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  return answer(nodeId, [&] { return graph::knownNode(node).id; });
}

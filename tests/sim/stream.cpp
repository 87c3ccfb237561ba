#include <algorithm>
#include <utility>

#include "sim.h"

namespace sim {
namespace {

thread_local CUstreamCaptureMode threadCaptureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool isLegacy(const CUstream_st& stream) { return stream.context->legacyStream == &stream; }

// Whether one is the legacy stream and the other a blocking stream of the same context.
bool areImplicitlyOrdered(const CUstream_st& a, const CUstream_st& b) {
  return a.context == b.context && isLegacy(a) != isLegacy(b) &&
         ((a.flags | b.flags) & CU_STREAM_NON_BLOCKING) == 0;
}

CUstream_st* captureOrderedWith(const CUstream_st& stream) {
  if (state().captures == 0) return nullptr;
  for (const auto& [handle, other] : state().streams.all) {
    if (other->capture != nullptr && areImplicitlyOrdered(stream, *other)) return other.get();
  }
  return nullptr;
}

CUstream_st& perThreadStream() {
  CUstream& stream = thisThread().perThreadStreams[currentContext().id];
  if (stream == nullptr) stream = createStream(currentContext(), CU_STREAM_DEFAULT);
  return *stream;
}

}  // namespace

CUstream createStream(CUctx_st& context, unsigned flags, int priority) {
  return state().streams.add(
      {&context, ++state().lastStreamId, flags, priority, context.streamsMade++});
}

CUstream_st& streamOf(CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD || (handle == nullptr && perThreadDefault))
    return perThreadStream();
  if (handle == CU_STREAM_LEGACY || handle == nullptr) return *currentContext().legacyStream;
  return state().streams[handle];
}

int64_t implicitlyReady(const CUstream_st& stream) {
  const CUstream_st& legacy = *stream.context->legacyStream;
  if (!isLegacy(stream)) return areImplicitlyOrdered(stream, legacy) ? legacy.busyUntil : 0;
  int64_t ready = 0;
  for (const auto& [handle, other] : state().streams.all) {
    if (areImplicitlyOrdered(stream, *other)) ready = std::max(ready, other->busyUntil);
  }
  return ready;
}

int64_t readyTime(const CUstream_st& stream) {
  return std::max(stream.busyUntil, implicitlyReady(stream));
}

void checkImplicitCapture(const CUstream_st& stream) {
  if (CUstream_st* capturing = captureOrderedWith(stream)) {
    capturing->captureInvalid = true;
    throw Failure{CUDA_ERROR_STREAM_CAPTURE_IMPLICIT};
  }
}

bool capture(CUstream handle, const CUgraphNode_st& node) {
  CUstream_st& stream = streamOf(handle);
  if (stream.capture == nullptr) {
    checkImplicitCapture(stream);
    return false;
  }
  require(!stream.captureInvalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (!stream.recaptured.empty()) {
    assign(*stream.recaptured.back(), node);
    stream.recaptured.pop_back();
    return true;
  }
  stream.captureTail = {addNode(stream.capture, node, stream.captureTail)};
  return true;
}

void checkCaptureSafe() {
  if (state().captures == 0 || threadCaptureMode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& [handle, stream] : state().streams.all) {
    if (stream->capture == nullptr || stream->captureMode != CU_STREAM_CAPTURE_MODE_GLOBAL)
      continue;
    stream->captureInvalid = true;
    throw Failure{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
  }
}

}  // namespace sim

using namespace sim;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return answer(stream, [&] { return createStream(currentContext(), flags); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return answer(stream, [&] { return createStream(currentContext(), flags, priority); });
}

// Its work goes on, and a context-wide synchronise still waits for it.
CUresult cuStreamDestroy(CUstream stream) {
  return call([&] { state().streams.remove(stream); });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return answer(id, [&] {
    CUstream_st& known = streamOf(stream);
    known.captureInvalid |= known.capture != nullptr;
    require(known.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return known.id;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, [&] { return streamOf(stream).context; });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return answer(flags, [&] { return streamOf(stream).flags; });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return answer(priority, [&] { return streamOf(stream).priority; });
}

// Only the access policy window is kept.
CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  return call([&] {
    if (id == CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY) return;
    require(id == CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW);
    streamOf(stream).accessWindow = *value;
  });
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue* value) {
  return answer(value, [&] {
    require(id == CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW);
    return streamOf(stream).accessWindow;
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return query([&] {
    checkCaptureSafe();
    return readyTime(streamOf(stream)) + kEndLatency <= now();
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] {
    checkCaptureSafe();
    waitForEnd(readyTime(streamOf(stream)));
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call([&] {
    CUstream_st& stream = streamOf(handle);
    require(!isLegacy(stream) && stream.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    stream.capture = state().graphs.add({});
    ++state().captures;
    stream.captureMode = mode;
    stream.captureInvalid = false;
    stream.captureTail.clear();
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return answer(graph, [&] {
    CUstream_st& stream = streamOf(handle);
    CUgraph captured = stream.capture;
    require(captured != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    --state().captures;
    for (const auto& [other, joined] : state().streams.all) {
      if (joined->capture == captured) joined->capture = nullptr;
    }
    require(std::exchange(stream.recaptured, {}).empty(), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    if (stream.captureInvalid) destroyGraph(captured);
    require(!stream.captureInvalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return captured;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return answer(status, [&] {
    const CUstream_st& stream = streamOf(handle);
    if (stream.capture != nullptr) return CU_STREAM_CAPTURE_STATUS_ACTIVE;
    require(captureOrderedWith(stream) == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                CUgraph* graph, const CUgraphNode** last,
                                const CUgraphEdgeData** /*edges*/, size_t* lastCount) {
  return answer(status, [&] {
    const CUstream_st& stream = streamOf(handle);
    if (stream.capture == nullptr) return CU_STREAM_CAPTURE_STATUS_NONE;
    if (graph != nullptr) *graph = stream.capture;
    if (last != nullptr) *last = stream.captureTail.data();
    if (lastCount != nullptr) *lastCount = stream.captureTail.size();
    return CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return call([&] { std::swap(*mode, threadCaptureMode); });
}

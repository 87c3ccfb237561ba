#include <atomic>
#include <chrono>
#include <thread>

#include "sim.h"

using namespace sim;

namespace {

std::atomic<int64_t> queryStall = 0;

void stallQuery() {
  if (queryStall == 0) return;
  for (const int64_t began = now(); now() - began < queryStall;)
    std::this_thread::sleep_for(std::chrono::microseconds(20));
}

bool hasFinished(const CUevent_st& event) {
  checkCaptureSafe();
  return event.seen <= now();
}

void record(CUevent handle, CUstream stream) {
  CUevent_st& event = state().events[handle];
  const CUstream_st& target = streamOf(stream);
  require(event.context == target.context, CUDA_ERROR_INVALID_HANDLE);
  event.capture = target.capture;
  event.captureTail = target.captureTail;
  if (target.capture != nullptr) return;
  if ((event.flags & CU_EVENT_DISABLE_TIMING) == 0) {
    submit(stream, recordNode(handle));
    return;
  }
  checkImplicitCapture(target);
  const int64_t ready = readyTime(target);
  setEvent(event, ready, ready + kEndLatency);
}

void joinCapture(CUstream_st& stream, const CUevent_st& event) {
  if (stream.capture == nullptr) stream.captureTail.clear();
  stream.capture = event.capture;
  for (CUgraphNode node : event.captureTail) {
    std::erase(stream.captureTail, node);
    stream.captureTail.push_back(node);
  }
}

}  // namespace

void sim::setEvent(CUevent_st& event, int64_t time, int64_t seen) {
  event.time = time;
  event.seen = seen;
  event.gpuTime = gpuTime(time);
}

CUgraphNode_st sim::recordNode(CUevent event) {
  return {CU_GRAPH_NODE_TYPE_EVENT_RECORD, [event](int64_t time) {
            setEvent(state().events[event], time, time);
            return time;
          }};
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return answer(event, [&] { return state().events.add({&currentContext(), flags}); });
}

CUresult cuEventDestroy(CUevent event) {
  return call([&] { state().events.remove(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] { record(event, stream); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
  return call([&] { record(event, stream); });
}

// Toolkits before 12.5 do not declare it.
extern "C" CUresult cuCtxRecordEvent(CUcontext handle, CUevent event) {
  return call([&] {
    const CUctx_st& context = handle != nullptr ? liveContext(handle) : currentContext();
    require(state().events[event].context == &context, CUDA_ERROR_INVALID_HANDLE);
    bool isCapturing = false;
    for (const auto& [key, stream] : state().streams.all) {
      if (stream->context != &context || stream->capture == nullptr) continue;
      stream->captureInvalid = isCapturing = true;
    }
    require(!isCapturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    event->capture = nullptr;
    setEvent(*event, context.busyUntil, context.busyUntil + kEndLatency);
  });
}

void simStallEventQueries(int64_t nanoseconds) { queryStall = nanoseconds; }

CUresult cuEventQuery(CUevent event) {
  stallQuery();
  return query([&] { return hasFinished(state().events[event]); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call([&] {
    checkCaptureSafe();
    waitUntil(state().events[event].seen);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return query([&] {
    require(milliseconds != nullptr);
    for (CUevent handle : {start, end}) {
      const CUevent_st& event = state().events[handle];
      require(event.time && (event.flags & CU_EVENT_DISABLE_TIMING) == 0,
              CUDA_ERROR_INVALID_HANDLE);
      if (!hasFinished(event)) return false;
    }
    *milliseconds = static_cast<float>(static_cast<double>(end->gpuTime - start->gpuTime) / 1e6);
    return true;
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return call([&] {
    if (state().events[event].capture != nullptr) return joinCapture(streamOf(stream), *event);
    submitWait(stream, event->time.value_or(0));
  });
}

// A driver keeps the first version too, which a library built for CUDA 12 calls.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
#endif

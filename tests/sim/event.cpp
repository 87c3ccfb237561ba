#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

bool hasFinished(const CUevent_st& event) {
  checkCaptureSafe();
  return event.time.value_or(0) <= now();
}

void record(CUevent handle, CUstream stream) {
  CUevent_st& event = state().events[handle];
  const CUstream_st& target = streamOf(stream);
  require(event.context == target.context, CUDA_ERROR_INVALID_HANDLE);
  event.capture = target.capture;
  event.captureTail = target.captureTail;
  if (target.capture == nullptr) submit(stream, recordNode(handle));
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

CUgraphNode_st sim::recordNode(CUevent event) {
  return {CU_GRAPH_NODE_TYPE_EVENT_RECORD, [event](int64_t time) {
            state().events[event].time = time;
            event->gpuTime = gpuTime(time);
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

CUresult cuEventQuery(CUevent event) {
  return query([&] { return hasFinished(state().events[event]); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call([&] {
    checkCaptureSafe();
    waitUntil(state().events[event].time.value_or(0));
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
    const int64_t time = event->time.value_or(0);
    submit(stream,
           {CU_GRAPH_NODE_TYPE_WAIT_EVENT, [time](int64_t at) { return std::max(at, time); }});
  });
}

// A driver keeps the first version too, which a library built for CUDA 12 calls.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
#endif

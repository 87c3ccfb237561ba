#include "recorder/events/counted_calls.h"

#include <algorithm>

namespace tracecup::recorder {
namespace {

constexpr uint64_t kLongestCounted = 100'000;

constexpr auto kQueries = trace::words(
    "cuCtxGetApiVersion", "cuCtxGetCurrent", "cuCtxGetDevice", "cuCtxGetId", "cuDeviceGet",
    "cuDeviceGetAttribute", "cuDeviceGetCount", "cuDevicePrimaryCtxGetState", "cuDriverGetVersion",
    "cuEventQuery", "cuFuncGetAttribute", "cuGetProcAddress", "cuKernelGetAttribute",
    "cuKernelGetName", "cuPointerGetAttribute", "cuPointerGetAttributes", "cuStreamGetCaptureInfo",
    "cuStreamGetCtx", "cuStreamGetFlags", "cuStreamGetId", "cuStreamGetPriority",
    "cuStreamIsCapturing", "cuStreamQuery", "cudaDeviceGetAttribute",
    "cudaDeviceGetStreamPriorityRange", "cudaDriverGetVersion", "cudaEventQuery",
    "cudaFuncGetAttributes", "cudaGetDevice", "cudaGetDeviceCount", "cudaGetDriverEntryPoint",
    "cudaGetDriverEntryPointByVersion", "cudaGetLastError", "cudaPeekAtLastError",
    "cudaPointerGetAttributes", "cudaRuntimeGetVersion", "cudaStreamGetCaptureInfo",
    "cudaStreamGetFlags", "cudaStreamGetId", "cudaStreamGetPriority", "cudaStreamIsCapturing",
    "cudaStreamQuery");

}  // namespace

bool onlyQueriesState(std::string_view function) {
  return std::ranges::find(kQueries, function.substr(0, function.find('_'))) != kQueries.end();
}

bool CountedCalls::count(std::string_view function, const CUpti_ActivityAPI& call) {
  // The runtime has the same number for "not ready".
  const bool hasAnswered =
      call.returnValue == CUDA_SUCCESS || call.returnValue == CUDA_ERROR_NOT_READY;
  if (!hasAnswered || call.end - call.start > kLongestCounted) return false;
  Count& count = counts_[function];
  ++count.calls;
  count.time += call.end - call.start;
  count.latest = std::max(count.latest, call.end);
  return true;
}

void CountedCalls::writeTo(trace::Writer& writer) {
  for (const auto& [function, count] : counts_) {
    trace::Event event{trace::Category::kCountedCalls, function, count.latest};
    event.numbers.set(trace::Number::kCount, count.calls);
    event.numbers.set(trace::Number::kTotal, count.time);
    writer.add(event);
  }
  counts_.clear();
}

}  // namespace tracecup::recorder

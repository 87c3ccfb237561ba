#include "model/stream.h"

#include <atomic>
#include "driver/scopes.h"

namespace tracecup::model {
namespace {

constinit std::atomic<int> capturesUnderWay = 0;

std::optional<CUstreamCaptureStatus> captureStatus(CUstream handle) {
  CUstreamCaptureStatus status{};
  if (driver::cuStreamIsCapturing(handle, &status) != CUDA_SUCCESS) return std::nullopt;
  return status;
}

}  // namespace

bool executesWork(CUstream handle) {
  return captureStatus(handle) == CU_STREAM_CAPTURE_STATUS_NONE;
}

bool isCapturing(CUstream handle) { return captureStatus(handle) > CU_STREAM_CAPTURE_STATUS_NONE; }

std::optional<Stream> describeStream(CUstream handle) {
  const driver::RelaxedCapture relaxed;
  unsigned long long id = 0;
  CUcontext contextHandle = nullptr;
  unsigned flags = 0;
  if (driver::cuStreamGetId(handle, &id) != CUDA_SUCCESS ||
      driver::cuStreamGetCtx(handle, &contextHandle) != CUDA_SUCCESS ||
      driver::cuStreamGetFlags(handle, &flags) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  Stream stream{contextOf(contextHandle), id};
  if (stream.context == nullptr) return std::nullopt;
  if ((flags & CU_STREAM_NON_BLOCKING) != 0) stream.order = StreamOrder::kNonBlocking;
  if (handle == CU_STREAM_LEGACY) stream.order = StreamOrder::kLegacy;
  driver::cuStreamGetPriority(handle, &stream.priority);
  return stream;
}

bool anyCaptureIsUnderWay() { return capturesUnderWay != 0; }

void noteCaptureBegins() { ++capturesUnderWay; }

void noteCaptureEnded() { --capturesUnderWay; }

}  // namespace tracecup::model

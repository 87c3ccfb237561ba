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

CUcontext contextHandleOf(CUstream handle) {
  CUcontext context = nullptr;
  if (driver::cuStreamGetCtx(handle, &context) == CUDA_SUCCESS) return context;
  // In CUDA 12.5 to 12.9, that refuses a green context's stream.
  CUgreenCtx green = nullptr;
  if (driver::cuStreamGetCtx_v2(handle, &context, &green) != CUDA_SUCCESS) return nullptr;
  return green == nullptr || driver::cuCtxFromGreenCtx(&context, green) == CUDA_SUCCESS ? context
                                                                                        : nullptr;
}

}  // namespace

bool executesWork(CUstream handle) {
  return captureStatus(handle) == CU_STREAM_CAPTURE_STATUS_NONE;
}

bool isCapturing(CUstream handle) { return captureStatus(handle) > CU_STREAM_CAPTURE_STATUS_NONE; }

std::optional<Stream> describeStream(CUstream handle) {
  const driver::RelaxedCapture relaxed;
  unsigned long long id = 0;
  unsigned flags = 0;
  if (driver::cuStreamGetId(handle, &id) != CUDA_SUCCESS ||
      driver::cuStreamGetFlags(handle, &flags) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  Stream stream{contextOf(contextHandleOf(handle)), id};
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

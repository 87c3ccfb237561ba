#include "model/stream.h"

#include "driver/scopes.h"

namespace tracecup::model {
namespace {

std::optional<CUstreamCaptureStatus> captureStatus(CUstream handle) {
  CUstreamCaptureStatus status{};
  if (driver::cuStreamIsCapturing(handle, &status) != CUDA_SUCCESS) return std::nullopt;
  return status;
}

}  // namespace

bool shapesLaunches(CUstream handle) {
  CUstreamAttrValue window{};
  CUstreamAttrValue domain{};
  CUstreamAttrValue map{.memSyncDomainMap{}};
  driver::cuStreamGetAttribute(handle, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &window);
  driver::cuStreamGetAttribute(handle, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN, &domain);
  driver::cuStreamGetAttribute(handle, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, &map);
  return window.accessPolicyWindow.num_bytes != 0 ||
         domain.memSyncDomain != CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT ||
         map.memSyncDomainMap.default_ != 0;
}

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
  return stream;
}

}  // namespace tracecup::model

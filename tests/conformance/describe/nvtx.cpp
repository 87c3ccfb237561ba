#define NVTX_NO_IMPL
#include <generated_nvtx_meta.h>
#include <pthread.h>
#include <unistd.h>

#include "parts.h"

namespace conformance {
namespace {

std::string object(CUpti_ActivityObjectKind kind, const CUpti_ActivityObjectKindId id) {
  if (kind == CUPTI_ACTIVITY_OBJECT_THREAD) {
    const bool isThis = id.pt.threadId == static_cast<uint32_t>(pthread_self());
    return text("thread={}{}", isThis ? "this" : std::to_string(id.pt.threadId),
                id.pt.processId == static_cast<uint32_t>(getpid()) ? "" : " OTHER PROCESS");
  }
  std::string place = text("object={} device={}", kind, id.dcs.deviceId);
  if (kind >= CUPTI_ACTIVITY_OBJECT_CONTEXT) place += " " + label("context", id.dcs.contextId);
  if (kind == CUPTI_ACTIVITY_OBJECT_STREAM) place += " " + label("stream", id.dcs.streamId);
  return place;
}

// For one call of each shape.
std::string arguments(CUpti_CallbackId id, const void* params) {
  switch (id) {
    case CUPTI_CBID_NVTX_nvtxMarkA:
      return text(" message={}", orNone(static_cast<const nvtxMarkA_params*>(params)->message));
    case CUPTI_CBID_NVTX_nvtxDomainMarkEx:
      return text(" category={}",
                  static_cast<const nvtxDomainMarkEx_params*>(params)->core.eventAttrib->category);
    case CUPTI_CBID_NVTX_nvtxNameOsThreadA: {
      const auto& p = *static_cast<const nvtxNameOsThreadA_params*>(params);
      return text(" thread={} name={}", p.threadId, p.name);
    }
    default:
      return "";
  }
}

}  // namespace

std::string describeMarker(const CUpti_ActivityMarker2& r, const Window& window) {
  return text("{} flags={} {} name={} domain={}{}", label("marker", r.id), r.flags,
              object(r.objectKind, r.objectId), orNone(r.name), orNone(r.domain),
              times(r.timestamp, r.timestamp, window));
}

std::string describeMarkerData(const CUpti_ActivityMarkerData2& r) {
  return text("data of {} flags={} payload={}:{:#x} color={:#x} category={} {}",
              label("marker", r.id), r.flags, r.payloadKind, r.payload.metricValueUint64, r.color,
              r.category, label("domain", TRACECUP_FIELD_OR(r, cuptiDomainId, 0)));
}

std::string describeName(const CUpti_ActivityName& r) {
  return text("name {} {}", orNone(r.name), object(r.objectKind, r.objectId));
}

std::string describeNvtxCall(CUpti_CallbackId id, const CUpti_NvtxData& data) {
  return text("nvtx {} {} result={}{}", id, data.functionName,
              data.functionReturnValue != nullptr ? "set" : "none",
              arguments(id, data.functionParams));
}

}  // namespace conformance

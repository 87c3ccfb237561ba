#include "recorder/events/record_text.h"

namespace tracecup::recorder {

std::string_view callName(const CUpti_ActivityAPI& record) {
  const bool isDriver = record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  const char* found = nullptr;
  cuptiGetCallbackName(isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                       record.cbid, &found);
  const std::string_view name = found != nullptr ? found : "unknown function";
  // CUPTI's names of runtime functions end in a version, as in cudaMalloc_v3020.
  return isDriver ? name : name.substr(0, name.rfind("_v"));
}

std::string_view overheadName(CUpti_ActivityOverheadKind kind) {
  // Only newer headers name CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST.
  constexpr uint32_t kBufferRequest = 7U << 16U;
  if (kind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH) return "buffer flush";
  if (kind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE) return "profiler set-up";
  if (kind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION) return "instrumentation";
  return static_cast<uint32_t>(kind) == kBufferRequest ? "buffer request" : "other overhead";
}

std::string uuidText(const CUuuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t at = 0; at < sizeof uuid.bytes; ++at) {
    if (at == 4 || at == 6 || at == 8 || at == 10) text += '-';
    const auto byte = static_cast<uint8_t>(uuid.bytes[at]);
    text += {kDigits[byte >> 4U], kDigits[byte & 0xFU]};
  }
  return text;
}

}  // namespace tracecup::recorder

#include "recorder/record_text.h"

#include <charconv>

#include "trace/fields.h"

namespace tracecup::recorder {
namespace {

template <size_t Size>
std::string_view nameAt(const std::array<std::string_view, Size>& names, size_t index) {
  return names[index < Size ? index : 0];
}

}  // namespace

std::string copyName(size_t direction, size_t source, size_t destination) {
  std::string name(nameAt(trace::kDirections, direction));
  name.append(" (").append(nameAt(trace::kMemories, source));
  return name.append(" to ").append(nameAt(trace::kMemories, destination)).append(")");
}

std::string memsetName(size_t memory) {
  return std::string("Memset (").append(nameAt(trace::kMemories, memory)).append(")");
}

std::string_view waitName(CUpti_ActivitySynchronizationType type) {
  return nameAt(trace::kWaits, type);
}

std::string_view doubtName(TracecupDoubt doubt) { return nameAt(trace::kDoubts, doubt); }

std::string_view callName(const CUpti_ActivityAPI& record) {
  const bool isDriver = record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  const char* found = nullptr;
  cuptiGetCallbackName(isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                       record.cbid, &found);
  const std::string_view name = found != nullptr ? found : "unknown function";
  // The runtime's end in the version that introduced them: cudaMalloc_v3020.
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

std::string extentText(int32_t x, int32_t y, int32_t z) {
  return std::to_string(x) + "x" + std::to_string(y) + "x" + std::to_string(z);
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

std::string payloadText(CUpti_MetricValueKind kind, CUpti_MetricValue value) {
  if (kind == CUPTI_METRIC_VALUE_KIND_INT64) return std::to_string(value.metricValueInt64);
  // A record without a payload looks like one with an unsigned 0.
  if (kind != CUPTI_METRIC_VALUE_KIND_DOUBLE)
    return value.metricValueUint64 != 0 ? std::to_string(value.metricValueUint64) : "";
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.begin(), digits.end(), value.metricValueDouble).ptr);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

}  // namespace tracecup::recorder

// What the files that describe records and callbacks share.
#pragma once

#include <type_traits>
#include <utility>

#include "base/text/format.h"
#include "describe.h"

namespace conformance {

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// Takes copies, because a field of a packed struct cannot be bound to a reference.
template <typename... Values>
std::string text(const char* format, Values... values) {
  const auto plain = [](auto value) {
    if constexpr (std::is_enum_v<decltype(value)>) {
      return static_cast<int>(value);
    } else {
      return value;
    }
  };
  return tracecup::formatted(fmt::runtime(format), plain(std::move(values))...);
}

inline std::string times(uint64_t start, uint64_t end, const Window& window) {
  // NVIDIA's own mapping of GPU time is off by some microseconds.
  constexpr uint64_t kSlack = 50'000;
  const bool inside = window.start < start + kSlack && start <= end && end < window.end + kSlack;
  return inside ? "" : " BAD TIMES";
}

inline const char* orNone(const char* name) { return name != nullptr ? name : "none"; }

std::string describeDevice(const CUpti_ActivityDevice5& record);
std::string describeContext(const CUpti_ActivityContext3& record);
std::string describeStream(const CUpti_ActivityStream& record);
std::string describeWait(const CUpti_ActivitySynchronization2& record, const Window& window);
std::string describeEvent(const CUpti_ActivityCudaEvent2& record);
std::string describeMemory(const CUpti_ActivityMemory4& record, const Window& window);
std::string describePool(const CUpti_ActivityMemoryPool3& record, const Window& window);
std::string describeResource(CUpti_CallbackId id, const CUpti_ResourceData& data);
std::string describeSynchronized(CUpti_CallbackId id, const CUpti_SynchronizeData& data);

std::string describeRare(const CUpti_Activity& record, const Window& window);

std::string describeGraphData(const CUpti_GraphData& data);
// Empty for work that is in no graph.
std::string describeNode(uint32_t graphId, uint64_t nodeId);
std::string describeGraphTrace(const CUpti_ActivityGraphTrace2& record, const Window& window);

std::string describeMarker(const CUpti_ActivityMarker2& record, const Window& window);
std::string describeMarkerData(const CUpti_ActivityMarkerData2& record);
std::string describeName(const CUpti_ActivityName& record);
std::string describeNvtxCall(CUpti_CallbackId id, const CUpti_NvtxData& data);

}  // namespace conformance

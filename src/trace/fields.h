// The fixed names and texts of events.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "trace/event.h"

namespace tracecup::trace {

// Marks that describe the trace itself.
inline constexpr std::string_view kTraceBegan = "trace began";
inline constexpr std::string_view kProcessBegan = "recording began";
inline constexpr std::string_view kProcessEnded = "recording ended";
inline constexpr std::string_view kCaptureBegan = "capture began";
inline constexpr std::string_view kCaptureEnded = "capture ended";
// All is written, and nothing more is recorded, though the process runs on.
inline constexpr std::string_view kCaptureComplete = "capture complete";

// The styles of NVTX ranges.
inline constexpr std::string_view kPushPop = "push/pop";
inline constexpr std::string_view kStartEnd = "start/end";

// An error means that records are missing, a warning that some may be or are inexact, and a note
// that what was recorded is not affected.
inline constexpr std::string_view kError = "error";
inline constexpr std::string_view kWarning = "warning";
inline constexpr std::string_view kNote = "note";

// In the order of CUPTI's enums. A copy is named like "HtoD (pageable to device)".
inline constexpr std::array<std::string_view, 11> kDirections{
    "Copy", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"};
inline constexpr std::array<std::string_view, 8> kMemories{
    "unknown", "pageable", "pinned",          "device",
    "array",   "managed",  "device variable", "managed variable"};
inline constexpr std::array<std::string_view, 5> kWaits{"unknown", "event", "stream for event",
                                                        "stream", "context"};
// Why times are an estimate, in the order of TracecupDoubt. Times that were measured have no word.
inline constexpr std::array<std::string_view, 6> kDoubts{"unknown", "unwatched", "crowded",
                                                         "overlap", "staging",   "shared"};

inline constexpr const char* kWhyEmpty =
    "no CUDA call was seen. Either the program does not use CUDA, or no CUDA driver was found "
    "(libcuda.so.1), or the program is statically linked or set-user-id and so ignores LD_PRELOAD";

// `Size` if it is not there.
template <size_t Size>
size_t indexIn(const std::array<std::string_view, Size>& names, std::string_view name) {
  return static_cast<size_t>(std::find(names.begin(), names.end(), name) - names.begin());
}

inline Event diagnosticEvent(std::string_view severity, std::string_view message, uint64_t time,
                             uint64_t count = 1) {
  Event event{Category::kDiagnostic, message, time};
  event.texts.set(Text::kSeverity, severity);
  event.numbers.set(Number::kCount, count);
  return event;
}

}  // namespace tracecup::trace

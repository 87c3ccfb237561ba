// A trace file is a Perfetto protobuf trace of track events. docs/trace-format.md describes it.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracecup::trace {

inline constexpr uint64_t kFormatVersion = 1;

// Names the file that this process's ancestors have begun, so that it appends and does not replace.
inline constexpr const char* kStartedVariable = "TRACECUP_OUTPUT_STARTED";

inline constexpr const char* kWhyEmpty =
    "no CUDA call was seen. Either the program does not use CUDA, or no CUDA driver was found "
    "(libcuda.so.1), or the program is statically linked or set-user-id and so ignores LD_PRELOAD";

namespace category {
inline constexpr std::string_view kKernel = "kernel";
inline constexpr std::string_view kCopy = "copy";
inline constexpr std::string_view kMemset = "memset";
inline constexpr std::string_view kRuntime = "runtime";
inline constexpr std::string_view kDriver = "driver";
inline constexpr std::string_view kOverhead = "overhead";
inline constexpr std::string_view kDiagnostic = "diagnostic";
// Marks that describe the trace itself, under the names below.
inline constexpr std::string_view kMeta = "tracecup";
}  // namespace category

inline constexpr std::string_view kTraceBegan = "trace began";
inline constexpr std::string_view kProcessBegan = "recording began";
inline constexpr std::string_view kProcessEnded = "recording ended";

// Field numbers from Perfetto's perfetto_trace.proto.
namespace field {
enum Trace : uint32_t { kPacket = 1 };
enum Packet : uint32_t {
  kTimestamp = 8,
  kSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kTrackDescriptor = 60,
};
enum TrackDescriptor : uint32_t {
  kUuid = 1,
  kTrackName = 2,
  kProcess = 3,
  kThread = 4,
  kParent = 5
};
enum ProcessOrThread : uint32_t { kPid = 1, kTid = 2, kProcessName = 6 };
enum TrackEvent : uint32_t {
  kCategoryIid = 3,
  kAnnotation = 4,
  kType = 9,
  kNameIid = 10,
  kTrackUuid = 11,
  kFlowId = 47,
};
enum Annotation : uint32_t { kAnnotationNameIid = 1, kUintValue = 3, kStringValue = 6 };
enum InternedData : uint32_t { kCategories = 1, kEventNames = 2, kAnnotationNames = 3 };
enum InternedString : uint32_t { kIid = 1, kText = 2 };
}  // namespace field

enum EventType : uint32_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3 };
enum SequenceFlag : uint32_t { kStateCleared = 1, kNeedsState = 2 };

}  // namespace tracecup::trace

// The diagnostics of a trace. Scripts match on their ids, so an id never changes.
#pragma once

#include <string_view>

#include "trace/event.h"

namespace tracecup::trace {
namespace diagnostic_id {

// Two of the library's ids, which the tool needs too. It passes the others on as they are.
inline constexpr std::string_view kOldDriver = "old-driver";
inline constexpr std::string_view kRecordsDropped = "records-dropped";
// The trace, or the library that it was recorded with, is from before diagnostics had ids.
inline constexpr std::string_view kUnknown = "unknown";

// The recorder
// A variable in the file's name is not set.
inline constexpr std::string_view kUnsetVariable = "unset-variable";
// The file's name was taken, so another was used.
inline constexpr std::string_view kFileExists = "file-exists";
// Records could not be written to the file, or sent to `tracecup watch`.
inline constexpr std::string_view kWriteFailed = "write-failed";
// The thread that flushes records could not be started.
inline constexpr std::string_view kNoFlushThread = "no-flush-thread";

// The process has a Python whose stacks cannot be read.
inline constexpr std::string_view kUnknownPython = "unknown-python";
// Blocking calls came faster than they were taken. The count is theirs.
inline constexpr std::string_view kOsCallsDropped = "os-calls-dropped";

// Reading a trace
// Damaged bytes were skipped.
inline constexpr std::string_view kTraceDamaged = "trace-damaged";
// The file ends where an append was interrupted.
inline constexpr std::string_view kWriteUnfinished = "write-unfinished";
// Events of a category that a later version added were skipped. The count is theirs.
inline constexpr std::string_view kUnknownEvents = "unknown-events";
// Fields, or values of fields, that a later version added were skipped. The count is theirs.
inline constexpr std::string_view kUnknownFields = "unknown-fields";
// A native frame has no name, as its file is missing or has changed.
inline constexpr std::string_view kFramesUnnamed = "frames-unnamed";
// A process began to record, and its last records are missing.
inline constexpr std::string_view kRecordingUnfinished = "recording-unfinished";
// An NVTX range was still open when recording ended.
inline constexpr std::string_view kRangeUnfinished = "range-unfinished";

// `tracecup explain`
// A process's work on one GPU is left out of the means.
inline constexpr std::string_view kProcessLeftOut = "process-left-out";
// A rank, or a process, has several recordings, of which only the latest is explained.
inline constexpr std::string_view kEarlierRecording = "earlier-recording";
// Much work follows the loop that is explained.
inline constexpr std::string_view kWorkAfterSteps = "work-after-steps";
// A rank's collectives could not be matched with the others'.
inline constexpr std::string_view kCollectivesUnmatched = "collectives-unmatched";
// The steps of one run are several of the other's, or the other way round.
inline constexpr std::string_view kStepsScaled = "steps-scaled";
// Not all of a job's ranks were given.
inline constexpr std::string_view kRanksMissing = "ranks-missing";

// The summary of `tracecup run`
// -t names a source that tracecup lacks, or NVTX is taken by another tool.
inline constexpr std::string_view kSourceNotTraced = "source-not-traced";
// An option of nsys was accepted, and has no effect.
inline constexpr std::string_view kOptionIgnored = "option-ignored";
// Without a temporary file, the tool cannot learn which files the ranks write.
inline constexpr std::string_view kNoTemporaryFile = "no-temporary-file";
// The ranks' files were not merged into the one that was asked for.
inline constexpr std::string_view kMergeFailed = "merge-failed";
// The run's trace could not be read back.
inline constexpr std::string_view kTraceUnreadable = "trace-unreadable";
// The program failed before it recorded anything, so the file was not replaced.
inline constexpr std::string_view kFileKept = "file-kept";
// Nothing was recorded.
inline constexpr std::string_view kTraceEmpty = "trace-empty";

// `tracecup watch`
// A watched process did not answer in time.
inline constexpr std::string_view kNoAnswer = "no-answer";
// The trace is a history, whose GPU times come from lazy polling.
inline constexpr std::string_view kCoarseTimes = "coarse-times";

}  // namespace diagnostic_id

// Both the recorder and the tool explain an empty trace with this.
inline constexpr const char* kWhyEmpty =
    "no CUDA call was seen. Either the program does not use CUDA, or no CUDA driver was found "
    "(libcuda.so.1), or the program is statically linked or set-user-id and so ignores LD_PRELOAD";

inline Event diagnosticEvent(DiagnosticLevel level, std::string_view id, std::string_view message,
                             uint64_t time, uint64_t count = 1) {
  Event event{Category::kDiagnostic, message, time};
  event.level = level;
  event.diagnosticId = id;
  event.numbers.set(Number::kCount, count);
  return event;
}

}  // namespace tracecup::trace

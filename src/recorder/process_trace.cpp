#include "recorder/process_trace.h"

#include <unistd.h>

#include <cstdio>
#include <system_error>
#include <utility>

#include "recorder/own_client.h"
#include "trace/diagnostics.h"
#include "trace/names.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"
#include "trace/output/status_file.h"

namespace tracecup::recorder {
namespace {

using trace::DiagnosticLevel;
using trace::Mark;
using trace::StatusFile;
namespace diagnostic_id = trace::diagnostic_id;

// The id of the range that begins a capture. It is free, because CUPTI's ids count from 1.
constexpr uint32_t kTriggerId = 0;

std::string_view libraryDiagnosticId(size_t index) {
  const char* id = nullptr;
  const bool hasId =
      tracecupGetDiagnosticId != nullptr && tracecupGetDiagnosticId(index, &id) == CUPTI_SUCCESS;
  return hasId ? id : diagnostic_id::kUnknown;
}

}  // namespace

ProcessTrace::ProcessTrace(const trace::RunSettings& run)
    : run_(run), writer_(trace::thisProcess(), run.id) {
  const trace::FileName name = trace::expandPattern(run.patternOfThisProcess());
  path_ = name.path;
  addMark(Mark::kRecordingBegan);
  for (const std::string& variable : name.unsetVariables) {
    addDiagnostic(DiagnosticLevel::kNote, diagnostic_id::kUnsetVariable,
                  variable + " is not set, so a file's name has \"unset\" for it");
  }
  write();
}

void ProcessTrace::addBuffer(uint8_t* buffer, size_t validSize) {
  const std::lock_guard lock(mutex_);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    translator_.add(*record);
    hasNewRecords_ = true;
  }
  write();
}

void ProcessTrace::addDiagnostic(DiagnosticLevel level, std::string_view id,
                                 std::string_view message) {
  const std::lock_guard lock(mutex_);
  writer_.add(trace::diagnosticEvent(level, id, message, trace::now()));
}

void ProcessTrace::beginCapture(std::optional<Range> trigger) {
  const std::lock_guard lock(mutex_);
  addMark(Mark::kCaptureBegan);
  if (trigger) ranges_.begin(kTriggerId, std::move(*trigger));
}

void ProcessTrace::endCapture(bool byTrigger, bool isLast) {
  const std::lock_guard lock(mutex_);
  const uint64_t now = trace::now();
  if (byTrigger) ranges_.end(kTriggerId, now, static_cast<uint32_t>(gettid()));
  ranges_.endAll(now);
  addMark(Mark::kCaptureEnded);
  awaitsLastRecords_ = hasNewRecords_ = isLast;
  write();
}

void ProcessTrace::catchUp() {
  const std::lock_guard lock(mutex_);
  ranges_.writeLasting();
  addLibraryDiagnostics(false);
  // The GPU may still be running what the last capture submitted, so the capture is complete only
  // after a flush that brings no records.
  if (!std::exchange(hasNewRecords_, false) && std::exchange(awaitsLastRecords_, false)) {
    addLibraryDiagnostics(true);
    addMark(Mark::kCaptureComplete);
  }
  write();
}

void ProcessTrace::end() {
  const std::lock_guard lock(mutex_);
  ranges_.endAll(trace::now());
  addLibraryDiagnostics(true);
  addMark(Mark::kRecordingEnded);
  write();
}

// Writes the diagnostics that are new. `withRepeats` also writes how often the others have
// recurred, which is left to the end so that a frequent one does not fill the trace.
void ProcessTrace::addLibraryDiagnostics(bool withRepeats) {
  const auto add = [&](bool isError, std::string_view id, const char* message, uint64_t count) {
    if (count == 0) return;
    writer_.add(
        trace::diagnosticEvent(isError ? DiagnosticLevel::kError : DiagnosticLevel::kWarning, id,
                               message, trace::now(), count));
  };
  TracecupDiagnostic each{};
  for (size_t index = 0;
       tracecupGetDiagnostic != nullptr && tracecupGetDiagnostic(index, &each) == CUPTI_SUCCESS;
       ++index) {
    if (index == diagnosticCounts_.size()) diagnosticCounts_.push_back(0);
    uint64_t& written = diagnosticCounts_[index];
    if (written == 0 || withRepeats)
      add(each.isError != 0, libraryDiagnosticId(index), each.message,
          each.count - std::exchange(written, each.count));
  }
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  add(true, diagnostic_id::kRecordsDropped, "records are missing from this trace", dropped);
}

void ProcessTrace::addMark(Mark mark) { writer_.add(trace::markEvent(mark, trace::now())); }

// If the name is taken, a number is added to it. It is too late to refuse: the program is running.
void ProcessTrace::claimFile() {
  const std::string wanted = path_;
  for (int number = 1; !trace::claimFile(path_, run_); ++number) {
    path_ = trace::withSuffix(wanted, "." + std::to_string(number));
  }
  hasFile_ = true;
  StatusFile(run_.statusFile).append(StatusFile::Entry::kTracePath, path_);
  if (path_ == wanted) return;
  writer_.add(trace::diagnosticEvent(
      DiagnosticLevel::kNote, diagnostic_id::kFileExists,
      wanted + " exists, so " + path_ + " was written; add --force to replace files",
      trace::now()));
}

void ProcessTrace::write() {
  if (writer_.size() == 0) return;
  try {
    if (!hasFile_) claimFile();
    if (lostWrites_ > 0) {
      writer_.add(trace::diagnosticEvent(DiagnosticLevel::kError, diagnostic_id::kWriteFailed,
                                         "buffers of records could not be written", trace::now(),
                                         lostWrites_));
    }
    trace::appendToFile(path_, writer_.take());
    lostWrites_ = 0;
  } catch (const std::system_error& error) {
    writer_.take();
    writer_.forgetDescriptions();
    ++lostWrites_;
    if (std::exchange(hasFailed_, true)) return;
    const std::string message =
        std::string(error.what()) + "; the program runs on, and what was written before is kept";
    std::fprintf(stderr, "tracecup: error: %s\n", message.c_str());
    StatusFile(run_.statusFile).append(StatusFile::Entry::kWriteFailure, message);
  }
}

}  // namespace tracecup::recorder

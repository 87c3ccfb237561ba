#include "recorder/process_trace.h"

#include <unistd.h>

#include <cstdio>
#include <system_error>
#include <utility>

#include "base/text/printable.h"
#include "recorder/events/library.h"
#include "trace/diagnostics.h"
#include "trace/names.h"
#include "trace/output/status_file.h"

namespace tracecup::recorder {
namespace {

using trace::DiagnosticLevel;
using trace::Mark;
using trace::StatusFile;
namespace diagnostic_id = trace::diagnostic_id;

// The id of the range that begins a capture. It is free, because CUPTI's ids count from 1.
constexpr uint32_t kTriggerId = 0;
constexpr uint64_t kLongestHeldSample = 50'000'000;
constexpr size_t kMostHeld = 64U << 10U;

std::string_view libraryDiagnosticId(size_t index) {
  const char* id = nullptr;
  const bool hasId =
      tracecupGetDiagnosticId != nullptr && tracecupGetDiagnosticId(index, &id) == CUPTI_SUCCESS;
  return hasId ? id : diagnostic_id::kUnknown;
}

}  // namespace

ProcessTrace::ProcessTrace(const trace::RunSettings& run, Destination& destination,
                           const char* pythonProblem)
    : run_(run),
      destination_(destination),
      pythonProblem_(pythonProblem),
      writer_(trace::thisProcess(), run.id) {
  addMark(Mark::kRecordingBegan);
  write();
}

void ProcessTrace::addBuffer(uint8_t* buffer, size_t validSize) {
  const std::lock_guard lock(mutex_);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    // The call of exec has failed.
    if (ending_ == trace::Ending::kExec) {
      ending_.reset();
      addMark(Mark::kRecordingBegan);
    }
    translator_.add(*record);
    hasNewRecords_ = true;
  }
  noteUnknownPython();
  // A little waits for catchUp, so that each flush makes one chunk.
  if (writer_.size() > kMostHeld || ending_ || !isCaughtUpRegularly_) write();
}

bool ProcessTrace::hasSeenContext() {
  const std::lock_guard lock(mutex_);
  return translator_.hasSeenContext();
}

void ProcessTrace::noteUnknownPython() {
  if (pythonProblem_ == nullptr || !translator_.hasSeenStack()) return;
  writer_.add(trace::diagnosticEvent(DiagnosticLevel::kNote, diagnostic_id::kUnknownPython,
                                     std::exchange(pythonProblem_, nullptr), trace::now()));
}

void ProcessTrace::addOsCalls() {
  if (run_.osCallThreshold == 0 || tracecupTakeOsCall == nullptr) return;
  for (os::Call call; tracecupTakeOsCall(&call); hasNewRecords_ = true) translator_.addOsCall(call);
  if (const uint64_t dropped = tracecupTakeDroppedOsCalls()) {
    writer_.add(trace::diagnosticEvent(
        DiagnosticLevel::kError, diagnostic_id::kOsCallsDropped,
        "osrt calls are missing, as there were too many; raise --osrt-threshold", trace::now(),
        dropped));
  }
}

void ProcessTrace::addDiagnostic(DiagnosticLevel level, std::string_view id,
                                 std::string_view message) {
  const std::lock_guard lock(mutex_);
  writer_.add(trace::diagnosticEvent(level, id, message, trace::now()));
}

void ProcessTrace::beginCapture(std::optional<Range> trigger) {
  const std::lock_guard lock(mutex_);
  addMark(Mark::kCaptureBegan);
  translator_.forgetAllocations();
  translator_.repeatDefinitions();
  if (trigger) ranges_.begin(kTriggerId, std::move(*trigger));
}

uint64_t ProcessTrace::endCapture(bool byTrigger) {
  const std::lock_guard lock(mutex_);
  const uint64_t now = trace::now();
  if (byTrigger) ranges_.end(kTriggerId, now, static_cast<uint32_t>(gettid()));
  ranges_.endAll(now);
  addOsCalls();
  translator_.writeSamples();
  addMark(Mark::kCaptureEnded);
  write();
  return now;
}

void ProcessTrace::skipDiagnostics() {
  const std::lock_guard lock(mutex_);
  diagnosticCounts_.clear();
  for (TracecupDiagnostic each{};
       tracecupGetDiagnostic(diagnosticCounts_.size(), &each) == CUPTI_SUCCESS;)
    diagnosticCounts_.push_back(each.count);
}

void ProcessTrace::completeCapture() {
  const std::lock_guard lock(mutex_);
  ranges_.writeOpen();
  if (run_.tracesCuda) progress_.reportInFull();
  addLibraryDiagnostics(true);
  addMark(Mark::kCaptureComplete);
  write();
}

uint64_t ProcessTrace::addMarkApart(Mark mark, std::optional<uint64_t> time) {
  const std::lock_guard lock(mutex_);
  // So that a capture counts only its own.
  addLibraryDiagnostics(true);
  translator_.writeSamples();
  write(true);
  translator_.repeatDefinitions();
  translator_.forgetAllocations();
  const uint64_t now = time.value_or(trace::now());
  writer_.add(trace::markEvent(mark, now));
  write();
  return now;
}

bool ProcessTrace::catchUp(bool followsGpu) {
  const std::lock_guard lock(mutex_);
  isCaughtUpRegularly_ = true;
  ranges_.writeLasting();
  translator_.writeSamples(trace::now() - kLongestHeldSample);
  addOsCalls();
  const bool isFinal = ending_ && ending_ != trace::Ending::kExec;
  const bool isGpuBusy = followsGpu && !isFinal && progress_.follow();
  addLibraryDiagnostics(false);
  write();
  return std::exchange(hasNewRecords_, false) || isGpuBusy;
}

void ProcessTrace::reportProgress(bool followsGpu) {
  const std::lock_guard lock(mutex_);
  if (followsGpu) {
    ranges_.writeOpen();
    progress_.reportInFull();
  } else {
    writer_.add({trace::Category::kProgress, "not traced", trace::now()});
  }
  write();
}

void ProcessTrace::markAnswer() {
  const std::lock_guard lock(mutex_);
  addMark(Mark::kAnswered);
  write();
}

void ProcessTrace::end(trace::Ending ending, int signal) {
  const std::lock_guard lock(mutex_);
  // A search for a program tries exec in each folder.
  if (std::exchange(ending_, ending) == ending) return;
  ending == trace::Ending::kExec ? ranges_.writeOpen() : ranges_.endAll(trace::now());
  addOsCalls();
  translator_.writeSamples();
  addLibraryDiagnostics(true);
  trace::Event mark = trace::markEvent(Mark::kRecordingEnded, trace::now());
  mark.ending = ending;
  if (signal != 0) mark.numbers.set(trace::Number::kSignal, signal);
  translator_.writeCounts();
  writer_.add(mark);
  write(true);
  destination_.finishWriting();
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

void ProcessTrace::write(bool endsSeries) {
  translator_.writeCounts();
  if (writer_.size() == 0 && !endsSeries) return;
  try {
    destination_.prepare(writer_);
    if (lostWrites_ > 0) {
      writer_.add(trace::diagnosticEvent(DiagnosticLevel::kError, diagnostic_id::kWriteFailed,
                                         "buffers of records could not be written", trace::now(),
                                         lostWrites_));
    }
    destination_.write(writer_.takePart(endsSeries));
    lostWrites_ = 0;
  } catch (const std::runtime_error& error) {
    writer_.startAfresh();
    translator_.repeatDefinitions();
    ++lostWrites_;
    if (hasFailed_.exchange(true)) return;
    const std::string message = std::string(error.what()) + "; the program runs on";
    std::fprintf(stderr, "tracecup: error: %s\n", printable(message).c_str());
    StatusFile(run_.statusFile).append(StatusFile::Entry::kWriteFailure, message);
  }
}

}  // namespace tracecup::recorder

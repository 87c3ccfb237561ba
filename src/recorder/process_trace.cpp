#include "recorder/process_trace.h"

#include <unistd.h>

#include <cstdio>
#include <system_error>
#include <utility>

#include "recorder/own_client.h"
#include "trace/fields.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::recorder {
namespace {

// CUPTI's ids of ranges count from 1.
constexpr uint32_t kTriggerId = 0;

}  // namespace

ProcessTrace::ProcessTrace(const trace::RunSettings& run)
    : run_(run), writer_(trace::thisProcess(), run.id) {
  const trace::FileName name = trace::expandPattern(run.patternOfThisProcess());
  path_ = name.path;
  addMark(trace::kProcessBegan);
  for (const std::string& variable : name.unsetVariables) {
    addDiagnostic(trace::kNote, variable + " is not set, so a file's name has \"unset\" for it");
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

void ProcessTrace::addDiagnostic(std::string_view severity, std::string_view message) {
  const std::lock_guard lock(mutex_);
  writer_.add(trace::diagnosticEvent(severity, message, trace::now()));
}

void ProcessTrace::beginCapture(std::optional<Range> trigger) {
  const std::lock_guard lock(mutex_);
  addMark(trace::kCaptureBegan);
  if (trigger) ranges_.begin(kTriggerId, std::move(*trigger));
}

void ProcessTrace::endCapture(bool byTrigger, bool isLast) {
  const std::lock_guard lock(mutex_);
  const uint64_t now = trace::now();
  if (byTrigger) ranges_.end(kTriggerId, now, static_cast<uint32_t>(gettid()));
  ranges_.endAll(now);
  addMark(trace::kCaptureEnded);
  awaitsLastRecords_ = hasNewRecords_ = isLast;
  write();
}

void ProcessTrace::catchUp() {
  const std::lock_guard lock(mutex_);
  ranges_.writeLasting();
  addLibraryDiagnostics(false);
  // The GPU may still be running what the capture submitted.
  if (!std::exchange(hasNewRecords_, false) && std::exchange(awaitsLastRecords_, false)) {
    addLibraryDiagnostics(true);
    addMark(trace::kCaptureComplete);
  }
  write();
}

void ProcessTrace::end() {
  const std::lock_guard lock(mutex_);
  ranges_.endAll(trace::now());
  addLibraryDiagnostics(true);
  addMark(trace::kProcessEnded);
  write();
}

// Without repeats, one that recurs is written once and counted later.
void ProcessTrace::addLibraryDiagnostics(bool withRepeats) {
  const auto add = [&](bool isError, const char* message, uint64_t count) {
    if (count == 0) return;
    writer_.add(trace::diagnosticEvent(isError ? trace::kError : trace::kWarning, message,
                                       trace::now(), count));
  };
  TracecupDiagnostic each{};
  for (size_t index = 0;
       tracecupGetDiagnostic != nullptr && tracecupGetDiagnostic(index, &each) == CUPTI_SUCCESS;
       ++index) {
    if (index == diagnosticCounts_.size()) diagnosticCounts_.push_back(0);
    uint64_t& written = diagnosticCounts_[index];
    if (written == 0 || withRepeats)
      add(each.isError != 0, each.message, each.count - std::exchange(written, each.count));
  }
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  add(true, "records are missing from this trace", dropped);
}

void ProcessTrace::addMark(std::string_view name) {
  writer_.add({trace::Category::kMeta, name, trace::now()});
}

// The program is running by now, so a name that is taken cannot be refused.
void ProcessTrace::claimFile() {
  const std::string wanted = path_;
  for (int number = 1; !trace::claimFile(path_, run_); ++number) {
    path_ = trace::withSuffix(wanted, "." + std::to_string(number));
  }
  hasFile_ = true;
  run_.report(trace::RunSettings::News::kFile, path_);
  if (path_ == wanted) return;
  writer_.add(trace::diagnosticEvent(
      trace::kNote, wanted + " exists, so " + path_ + " was written; add --force to replace files",
      trace::now()));
}

void ProcessTrace::write() {
  if (writer_.size() == 0) return;
  try {
    if (!hasFile_) claimFile();
    if (lostWrites_ > 0) {
      writer_.add(trace::diagnosticEvent(trace::kError, "buffers of records could not be written",
                                         trace::now(), lostWrites_));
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
    run_.report(trace::RunSettings::News::kFailure, message);
  }
}

}  // namespace tracecup::recorder

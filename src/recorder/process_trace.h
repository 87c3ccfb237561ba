#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "recorder/destination.h"
#include "recorder/events/translator.h"
#include "trace/output/run_settings.h"

namespace tracecup::recorder {

// One process's part of the trace. Safe from any thread, with the recorder as its client.
class ProcessTrace {
 public:
  // `pythonProblem` is why its stacks cannot be read, or null.
  ProcessTrace(const trace::RunSettings& run, Destination& destination, const char* pythonProblem);

  void addBuffer(uint8_t* buffer, size_t validSize);
  void addDiagnostic(trace::DiagnosticLevel level, std::string_view id, std::string_view message);
  bool hasSeenContext();
  void noteStartEnd(uint32_t id) { ranges_.noteStartEnd(id); }

  // `trigger` is the NVTX range that begins the capture, if one does. It has no activity record,
  // because it began before recording was enabled.
  void beginCapture(std::optional<Range> trigger);
  // With `byTrigger`, that range ends normally. Other open ranges are marked as unfinished. Returns
  // the time.
  uint64_t endCapture(bool byTrigger);
  // Leaves out the library's diagnostics so far, which an earlier recording has had.
  void skipDiagnostics();
  // Call once the capture's work has been flushed, or will not be waited for.
  void completeCapture();
  // For a capture between whose ends the process is recorded too. Each begins a series.
  uint64_t addMarkApart(trace::Mark mark, std::optional<uint64_t> time = std::nullopt);

  // Call after each flush. Writes what would otherwise be known only at the end, and returns
  // whether the next call should come soon.
  bool catchUp(bool followsGpu);
  // Without `followsGpu`, the report says only that.
  void reportProgress(bool followsGpu);
  void markAnswer();
  bool hasFailedToWrite() const { return hasFailed_; }
  // After kExec the process may go on.
  void end(trace::Ending ending, int signal = 0);

 private:
  void addMark(trace::Mark mark);
  void addLibraryDiagnostics(bool withRepeats);
  void addOsCalls();
  void noteUnknownPython();
  void write(bool endsSeries = false);

  const trace::RunSettings& run_;
  Destination& destination_;
  const char* pythonProblem_;
  std::mutex mutex_;
  trace::Writer writer_;
  Ranges ranges_{writer_};
  GpuEvents gpuEvents_;
  Progress progress_{writer_, gpuEvents_, run_.hang};
  Translator translator_{writer_,
                         ranges_,
                         gpuEvents_,
                         progress_,
                         run_.listsAllCalls,
                         {run_.nvtxDomains, run_.includesDomains}};
  // For each of the library's diagnostics, how many occurrences are in the trace.
  std::vector<uint64_t> diagnosticCounts_;
  // The writes that have failed since the last one that succeeded.
  uint64_t lostWrites_ = 0;
  std::atomic<bool> hasFailed_ = false;
  bool hasNewRecords_ = false;
  bool isCaughtUpRegularly_ = false;
  std::optional<trace::Ending> ending_;
};

}  // namespace tracecup::recorder

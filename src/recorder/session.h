#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "recorder/own_client.h"
#include "recorder/process_trace.h"
#include "recorder/ticker.h"
#include "recorder/trace_file.h"
#include "recorder/watched.h"

namespace tracecup::recorder {

// Decides when this process records, and keeps its records flowing to the file or the keeper. A
// process that uses neither CUDA nor NVTX writes nothing and starts no thread.
class Session {
 public:
  // Both must outlive it.
  Session(const trace::RunSettings& run, const OwnClient& client);
  // For a forked child, which has the parent's enabled kinds but neither its thread nor its locks.
  Session(const trace::RunSettings& run, const OwnClient& client, Session& parent);

  // Enables what is wanted from the start. Throws std::runtime_error.
  void enable();
  // The first call opens the file.
  ProcessTrace& processTrace();
  // Starts the flush thread, unless it runs already. Call it at any sign of CUDA or NVTX.
  void wake();
  // Call when there are records, after a flush.
  void flushSoon() { ticker_.hurry(); }
  // Whether NVTX calls make activity records now.
  bool recordsNvtx() const { return run_.tracesNvtx && isRecording(); }

  // Returns whether a capture has begun: the run may allow none now.
  bool beginCapture(std::optional<Range> trigger = std::nullopt);
  void endCapture(bool byTrigger = false);

  // Waits a while for the work that has been submitted.
  void awaitWork() const;
  void end(trace::Ending ending);
  // For the library's notice, while another thread may hold any lock.
  void endSuddenly(trace::Ending ending, int signal);

 private:
  bool isRecording() const { return watched_ ? watched_->records() : isCapturing_.load(); }
  // Whether unfinished work is any of this trace's business.
  bool followsGpu() const { return run_.tracesCuda && (isRecording() || captureEnded_ != 0); }
  Ticker::Pause tick();
  Ticker::Pause followClock();
  bool mayCapture() const;
  void setCapturing(bool on);
  void timeOsCalls(bool on) const;
  void followCapture();
  void stop(bool byTrigger);

  const trace::RunSettings& run_;
  const OwnClient& client_;
  std::optional<Watched> watched_;
  std::optional<TraceFile> file_;
  std::once_flag opened_;
  std::unique_ptr<ProcessTrace> processTrace_;
  std::atomic<bool> isAwake_ = false;
  Ticker ticker_;

  std::mutex captureMutex_;
  uint64_t captures_ = 0;
  std::atomic<bool> isCapturing_ = false;
  bool takesReadings_ = false;
  // When the last one ended, while its work is unfinished. Otherwise 0.
  std::atomic<uint64_t> captureEnded_ = 0;
};

}  // namespace tracecup::recorder

#pragma once

#include <atomic>
#include <cstdio>
#include <memory>

#include "recorder/process_trace.h"
#include "recorder/ticker.h"

namespace tracecup::recorder {

// Decides when this process records, and keeps its records flowing to the file. A process that
// uses neither CUDA nor NVTX writes nothing and starts no thread.
class Session {
 public:
  explicit Session(const trace::RunSettings& run) : run_(run) {}
  // For a forked child, which has the parent's enabled kinds but neither its thread nor its locks.
  Session(const trace::RunSettings& run, const Session& parent)
      : run_(run), captures_(parent.captures_), isCapturing_(parent.isCapturing_.load()) {}

  // Enables what is wanted from the start. Throws std::runtime_error.
  void enable();

  // The first call opens the file.
  ProcessTrace& processTrace();
  // Starts the flush thread, unless it runs already. Call it at any sign of CUDA or NVTX.
  void wake();

  // Whether NVTX calls make activity records now.
  bool recordsNvtx() const { return run_.tracesNvtx && isCapturing_; }
  // Returns whether a capture has begun: the run may allow none now.
  bool beginCapture(std::optional<Range> trigger = std::nullopt);
  void endCapture(bool byTrigger = false);

  void end();

 private:
  Ticker::Pause followClock();
  bool mayCapture() const;
  void setCapturing(bool on);
  void stop(bool byTrigger);

  const trace::RunSettings& run_;
  std::once_flag opened_;
  std::unique_ptr<ProcessTrace> processTrace_;
  std::atomic<bool> isAwake_ = false;
  Ticker ticker_;

  std::mutex captureMutex_;
  uint64_t captures_ = 0;
  std::atomic<bool> isCapturing_ = false;
};

// Throws std::runtime_error.
void checkCupti(CUptiResult result);

// Nothing may be thrown into the program, or into CUPTI.
template <typename Action>
void reportingErrors(Action action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracecup: error: %s\n", error.what());
  }
}

}  // namespace tracecup::recorder

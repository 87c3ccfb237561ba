// What launching threads and the poller share of one stream: its progress and its load.
#pragma once

#include <atomic>
#include <memory>

#include "timing/estimation/observation.h"
#include "timing/polling/context_state.h"

namespace tracecup::timing {

class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  explicit StreamState(ContextState& context) : context_(context) {}

  uint64_t submissions() const { return submitted_; }
  void noteSubmission() { ++submitted_; }
  // `progress` is the time of the end, or 0 if nothing is left to run.
  void noteEnd(Nanoseconds progress);
  // How many operations the poller has not seen end.
  uint64_t unfinished() const;

  // The stream's load is that of its largest unfinished operation, as only one runs at a time.
  void raiseLoad(const Submitted& submitted);
  void withdrawLoad();
  Load loadOfOtherStreams() const;

  // Work that is submitted later can crowd a backlog too, so a crowd is remembered for a while.
  void noteCrowd(Nanoseconds now) { lastCrowd_ = now; }
  bool expectsCrowd(Nanoseconds now) const;

  // These two are for one launching thread at a time.
  bool mayStamp(Nanoseconds now);
  void noteStamp() { ++stampsSinceProgress_; }

 private:
  void addToContextLoad(Load change);

  ContextState& context_;
  std::atomic<uint64_t> submitted_ = 0;
  uint64_t finishedAtLastStamp_ = 0;
  uint32_t stampsSinceProgress_ = 0;

  // The poller reads these all the time, and they seldom change.
  alignas(kCacheLine) std::atomic<Load> load_;
  std::atomic<Nanoseconds> lastCrowd_ = 0;

  // It writes these for each operation.
  alignas(kCacheLine) std::atomic<uint64_t> finished_ = 0;
  std::atomic<Nanoseconds> lastProgress_ = 0;
};

}  // namespace tracecup::timing

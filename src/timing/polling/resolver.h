// Settles the times of one device's finished operations, and learns from those that were seen well.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "timing/estimation/clock_sync.h"
#include "timing/estimation/estimate.h"
#include "timing/polling/operation.h"
#include "timing/polling/spin_lock.h"

namespace tracecup::timing {

// A wait of the program's that has returned. It bounds the ends that the poller missed.
struct Drain {
  static constexpr uint64_t kEveryStream = UINT64_MAX;

  const ContextState* context;
  uint64_t streamId;
  Window call;
  // When the last work that it waited for probably ended, or 0.
  Nanoseconds likelyEnd = 0;
};

class Resolver {
 public:
  Resolver(History& history, ClockSync& clock, Platform platform)
      : history_(history), clock_(clock), platform_(platform) {}

  // For any thread. The rest is for one at a time.
  void noteDrain(const Drain& drain);

  // For operations of one stream that the poller has not passed on, and so without looking at what
  // it has seen. Gives times for the first ones, as far as a wait that returned by `time` covers
  // them.
  std::vector<Interval> estimateDrained(std::span<const Operation* const> run, Nanoseconds time);
  // Operations of a blind spell wait a while for a later end that is seen well, unless `atOnce`.
  void settle(OperationQueue& finished, bool atOnce);

 private:
  struct Stream {
    std::vector<Operation*> unsettled;
    Timing previous;
    Nanoseconds lastUsed = 0;
  };

  void add(Operation& operation);
  // The first wait that covers it, among those that returned within the window. Else null.
  const Drain* drainOf(const Operation& operation, Window window) const;
  // For the operation at this place, whose end lies in the window.
  Nanoseconds likelyEndOf(std::span<const Operation* const> run, size_t place, Window end) const;
  void takeNewDrains();
  void applyDrains(Operation& operation);
  void settleRuns(Stream& stream, bool all);
  void settleRun(Stream& stream, std::span<Operation* const> run);
  void learnFrom(const Step& step, const Timing& previous);
  void learnLatency(const Step& step, const Timing& previous);

  History& history_;
  ClockSync& clock_;
  Platform platform_;
  int latencySamples_ = 0;
  std::unordered_map<uint64_t, Stream> streams_;
  std::vector<Step> steps_;

  // A signal may stop a thread that holds it, so the collector does not wait for long.
  SpinLock newDrainsLock_;
  std::vector<Drain> newDrains_;
  std::deque<Drain> drains_;
};

}  // namespace tracecup::timing

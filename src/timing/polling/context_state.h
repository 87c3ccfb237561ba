// What launching threads, the poller and the collector share of one context.
#pragma once

#include <atomic>

#include "base/prefetch.h"
#include "model/context.h"
#include "timing/estimation/clock_sync.h"
#include "timing/estimation/occupancy.h"

namespace tracecup::timing {

class ContextState {
 public:
  enum class Phase : uint8_t {
    kOpen,
    kSuspended,  // The context may be about to go: make no driver call on it.
    kClosed,     // It has gone.
  };

  ContextState(const model::Context& context, const ClockSync& gpuClock)
      : context_(context), gpuClock_(gpuClock) {}

  const model::Context& context() const { return context_; }
  const ClockSync& gpuClock() const { return gpuClock_; }
  const Occupancy& occupancy() const { return occupancy_; }
  // The sum of its streams' loads.
  std::atomic<Load>& load() { return load_; }
  // How many of them have one.
  std::atomic<int>& loadedStreams() { return loadedStreams_; }
  Phase phase() const { return phase_; }
  // Once it has gone.
  Nanoseconds closedAt() const { return closedAt_; }
  // Takes a time by which the driver knew of a fault, and returns the earliest such.
  Nanoseconds noteFault(Nanoseconds knownBy) {
    Nanoseconds first = faultKnownBy_;
    while (knownBy < first && !faultKnownBy_.compare_exchange_weak(first, knownBy)) {
    }
    return std::min(first, knownBy);
  }

 protected:
  void storePhase(Phase phase) {
    if (phase == Phase::kClosed) closedAt_ = hostNow();
    phase_ = phase;
  }

 private:
  const model::Context& context_;
  const ClockSync& gpuClock_;
  Occupancy occupancy_ = Occupancy::of(context_);
  // What launching threads write is kept apart from what the poller reads.
  alignas(kCacheLine) std::atomic<Load> load_;
  std::atomic<int> loadedStreams_ = 0;
  alignas(kCacheLine) std::atomic<Phase> phase_ = Phase::kOpen;
  std::atomic<Nanoseconds> closedAt_ = 0;
  std::atomic<Nanoseconds> faultKnownBy_ = INT64_MAX;
};

}  // namespace tracecup::timing

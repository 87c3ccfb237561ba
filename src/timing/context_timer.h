#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "base/prefetch.h"
#include "base/settings.h"
#include "model/context.h"
#include "timing/calibration.h"
#include "timing/event_pool.h"
#include "timing/gpu_clock.h"
#include "timing/stamp_drift.h"

namespace tracecup::timing {

// What timing needs in one context. Never freed, like the context's description.
class ContextTimer {
 public:
  enum class State {
    kOpen,
    kSuspended,  // The context may be about to go: make no driver call on it.
    kClosed,     // It has gone.
  };

  // When work that other streams may have to wait for was last submitted.
  struct Activity {
    std::atomic<Nanoseconds> onLegacyStream = 0;
    std::atomic<Nanoseconds> onBlockingStreams = 0;
  };

  // Exclusive use of the context's clock.
  struct ClockAccess {
    std::unique_lock<std::mutex> lock;
    GpuClock& clock;
    StampDrift& drift;
    State state;
  };

  static ContextTimer& of(const model::Context& context);

  explicit ContextTimer(const model::Context& context);

  const model::Context& context() const { return context_; }
  EventPool& events() { return events_; }
  Activity& activity() { return activity_; }
  ClockAccess accessClock();
  void setState(State state);

  // Null until the context has been idle, and wherever our kernels must not run.
  OwnKernels* kernels() const { return anotherTracerIsActive ? nullptr : kernels_.load(); }
  // The same, but also null if the user has chosen events.
  OwnKernels* stampKernels() const { return choice_ == TimerChoice::kEvent ? nullptr : kernels(); }
  // Whether the program's work has had any, so that the clock must be able to read them.
  bool hasUsedStamps() const { return hasUsedStamps_; }
  void noteUseOfStamps() { hasUsedStamps_ = true; }
  StampLaunchers& launchers() { return launchers_; }

  // Nothing until this context's device has been measured.
  std::optional<Calibration> calibration() const;
  bool awaitsCalibration() const { return awaitsCalibration_; }

  // Hold this while submitting work to a context that awaits calibration.
  [[gnu::cold, gnu::noinline]] std::shared_lock<std::shared_timed_mutex> announceSubmission();
  // Nothing while a submission is under way.
  std::optional<uint64_t> submissionCount();

  // Loads our kernels, and measures the device unless that has been done. The context must have had
  // no work at some moment after submissionCount() gave `submissions`; nothing is done if any has
  // been submitted since. Returns whether it used the GPU.
  bool calibrateIfIdle(uint64_t submissions);

 private:
  void loadAndCalibrate();

  const model::Context& context_;
  EventPool events_;
  std::optional<OwnKernels> loadedKernels_;
  StampLaunchers launchers_;
  // What launching threads read is kept apart from what the worker writes.
  alignas(kCacheLine) Activity activity_;
  std::atomic<bool> awaitsCalibration_;
  std::atomic<OwnKernels*> kernels_ = nullptr;
  std::atomic<bool> hasUsedStamps_ = false;
  TimerChoice choice_ = timerChoice();

  alignas(kCacheLine) std::mutex clockMutex_;
  GpuClock clock_;
  StampDrift drift_;
  State state_ = State::kOpen;

  std::shared_timed_mutex submitting_;
  std::atomic<uint64_t> submissions_ = 0;
};

}  // namespace tracecup::timing

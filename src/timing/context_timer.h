#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/prefetch.h"
#include "model/context.h"
#include "timing/device_timer.h"
#include "timing/event_pool.h"
#include "timing/polling/operation_pool.h"
#include "timing/stamps/own_kernels.h"
#include "timing/submission_gate.h"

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

  // What IdleContext remembers.
  struct Idleness {
    std::atomic<bool> wasEverDrained = false;
    // It is then not waited for again, until it has been seen idle.
    std::atomic<bool> hasWaitedInVain = false;
    CUevent allWork = nullptr;
  };

  static ContextTimer& of(const model::Context& context);

  ContextTimer(const model::Context& context, ContextTimer* parent);

  // A green context's parent's, and otherwise this one.
  ContextTimer& owner() const { return owner_; }
  const model::Context& context() const { return context_; }
  DeviceTimer& device() const { return device_; }
  const Occupancy& occupancy() const { return occupancy_; }
  // The sum of its streams' loads.
  std::atomic<Load>& load() { return load_; }
  OperationPool& operations() { return operations_; }
  EventPool& events() { return events_; }
  Activity& activity() { return activity_; }

  State state() const { return state_; }
  // Returns once nobody acts on the state before.
  void setState(State state);
  // Keeps the state as it is. The poller needs no such hold.
  std::unique_lock<std::mutex> holdState() { return std::unique_lock(stateMutex_); }

  // Null until the context has been idle while traced, and wherever our kernels must not run.
  OwnKernels* kernels() const { return anotherTracerIsActive ? nullptr : kernels_.load(); }

  // A green context shares its parent's.
  SubmissionGate& gate() { return owner_.gate_; }
  Idleness& idleness() { return idleness_; }
  // Says that it had no work at some moment after the gate gave this count.
  void noteDrained(uint64_t submissionCount);
  // Whether nothing has been submitted since then.
  bool isDrained() const;

  // Whether prepare() has anything to do.
  bool awaitsIdleMoment() const { return !isPrepared_[gpuClockIsWanted ? 1 : 0]; }
  // Loads our kernels, and reads the GPU's clock if that is wanted. Hold an IdleContext.
  void prepare();

 private:
  void readGpuClock(OwnKernels& kernels);

  const model::Context& context_;
  ContextTimer& owner_;
  DeviceTimer& device_;
  Occupancy occupancy_ = Occupancy::of(context_);
  OperationPool operations_{*this};
  EventPool events_;
  std::optional<OwnKernels> loadedKernels_;
  // What launching threads write is kept apart from what the poller reads.
  alignas(kCacheLine) Activity activity_;
  alignas(kCacheLine) std::atomic<Load> load_;
  alignas(kCacheLine) std::atomic<State> state_ = State::kOpen;
  // Without and with the GPU's clock.
  std::array<std::atomic<bool>, 2> isPrepared_{};
  std::atomic<OwnKernels*> kernels_ = nullptr;

  alignas(kCacheLine) std::mutex stateMutex_;
  Idleness idleness_;
  std::atomic<uint64_t> drainedAt_ = UINT64_MAX;
  std::atomic<uint64_t> drainedInEpoch_ = 0;
  alignas(kCacheLine) SubmissionGate gate_;
};

}  // namespace tracecup::timing

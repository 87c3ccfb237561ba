#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/prefetch.h"
#include "model/context.h"
#include "timing/device_timer.h"
#include "timing/event_pool.h"
#include "timing/polling/context_state.h"
#include "timing/polling/operation_pool.h"
#include "timing/stamps/own_kernels.h"
#include "timing/submission_gate.h"

namespace tracecup::timing {

// What timing needs in one context. Never freed, like the context's description.
class ContextTimer : public ContextState {
 public:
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
  DeviceTimer& device() const { return device_; }
  OperationPool& operations() { return operations_; }
  EventPool& events() { return events_; }
  Activity& activity() { return activity_; }

  // Returns once nobody acts on the phase before.
  void setPhase(Phase phase);
  // Keeps the phase as it is. The poller needs no such hold.
  std::unique_lock<std::mutex> holdPhase() { return std::unique_lock(phaseMutex_); }

  // Null until the context has been idle while traced, and wherever our kernels must not run.
  OwnKernels* kernels() const { return anotherTracerIsActive() ? nullptr : kernels_.load(); }

  // A green context shares its parent's.
  SubmissionGate& gate() { return owner_.gate_; }
  Idleness& idleness() { return idleness_; }
  // Says that it had no work at some moment after the gate gave this count.
  void noteDrained(uint64_t submissionCount);
  // Whether nothing has been submitted since then.
  bool isDrained() const;

  // Whether prepare() has anything to do.
  bool awaitsIdleMoment() const { return !isPrepared_[gpuClockIsWanted() ? 1 : 0]; }
  // Loads our kernels, and reads the GPU's clock if that is wanted. Hold an IdleContext.
  void prepare();

 private:
  void readGpuClock(OwnKernels& kernels);

  ContextTimer& owner_;
  DeviceTimer& device_;
  OperationPool operations_{*this, context().handle};
  EventPool events_;
  std::optional<OwnKernels> loadedKernels_;
  alignas(kCacheLine) Activity activity_;
  // Without and with the GPU's clock.
  alignas(kCacheLine) std::array<std::atomic<bool>, 2> isPrepared_{};
  std::atomic<OwnKernels*> kernels_ = nullptr;

  alignas(kCacheLine) std::mutex phaseMutex_;
  Idleness idleness_;
  std::atomic<uint64_t> drainedAt_ = UINT64_MAX;
  std::atomic<uint64_t> drainedInEpoch_ = 0;
  alignas(kCacheLine) SubmissionGate gate_;
};

}  // namespace tracecup::timing

#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "base/prefetch.h"
#include "model/context.h"
#include "timing/device_timer.h"
#include "timing/event_pool.h"
#include "timing/operation_pool.h"
#include "timing/own_kernels.h"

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

  static ContextTimer& of(const model::Context& context);

  explicit ContextTimer(const model::Context& context);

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

  // Whether prepareIfIdle() has anything to do.
  bool awaitsIdleMoment() const {
    return context_.parent == nullptr && !isPrepared_[gpuClockIsWanted ? 1 : 0];
  }
  // Hold this while submitting work to a context that awaits an idle moment.
  [[gnu::cold, gnu::noinline]] std::shared_lock<std::shared_timed_mutex> announceSubmission();
  // Nothing while a submission is under way.
  std::optional<uint64_t> submissionCount();

  // Loads our kernels, and reads the GPU's clock if that is wanted. A load waits for every running
  // kernel and blocks all launches meanwhile, so the context must be idle. That is known if it had
  // no work at some moment after submissionCount() gave `idleAt`, and none has been submitted
  // since. Otherwise the driver is asked, if `mayAsk`: to ask would end a stream capture.
  void prepareIfIdle(std::optional<uint64_t> idleAt, bool (*mayAsk)(const model::Context&));

 private:
  bool isIdle();
  void readGpuClock(OwnKernels& kernels);

  const model::Context& context_;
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
  std::shared_timed_mutex submitting_;
  std::atomic<uint64_t> submissions_ = 0;
  CUevent allWork_ = nullptr;
};

}  // namespace tracecup::timing

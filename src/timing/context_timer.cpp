#include "timing/context_timer.h"

#include <chrono>
#include <map>

#include "base/diagnostics.h"
#include "base/format.h"
#include "base/per_process.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

// Calibration takes milliseconds. This only bounds the wait should the driver hang in it.
constexpr std::chrono::seconds kLongestCalibration(2);

struct Timers {
  std::mutex mutex;
  std::map<const model::Context*, ContextTimer> byContext;
};

struct Calibrations {
  std::mutex mutex;
  std::map<CUdevice, Calibration> byDevice;
};

}  // namespace

ContextTimer& ContextTimer::of(const model::Context& context) {
  auto& [mutex, byContext] = perProcess<Timers>();
  const std::lock_guard lock(mutex);
  return byContext.try_emplace(&context, context).first->second;
}

ContextTimer::ContextTimer(const model::Context& context)
    : context_(context),
      events_(context.handle),
      // That a green context is idle does not show that the rest of its parent is.
      awaitsCalibration_(context.parent == nullptr),
      clock_(context.handle, events_) {}

ContextTimer::ClockAccess ContextTimer::accessClock() {
  std::unique_lock lock(clockMutex_);
  return {std::move(lock), clock_, drift_, state_};
}

void ContextTimer::setState(State state) {
  const std::lock_guard lock(clockMutex_);
  state_ = state;
  if (state == State::kClosed) events_.abandon();
}

std::optional<Calibration> ContextTimer::calibration() const {
  auto& [mutex, byDevice] = perProcess<Calibrations>();
  const std::lock_guard lock(mutex);
  const auto known = byDevice.find(context_.device);
  if (known == byDevice.end()) return std::nullopt;
  return known->second;
}

std::shared_lock<std::shared_timed_mutex> ContextTimer::announceSubmission() {
  std::shared_lock lock(submitting_, std::chrono::system_clock::now() + kLongestCalibration);
  ++submissions_;
  return lock;
}

std::optional<uint64_t> ContextTimer::submissionCount() {
  const std::unique_lock alone(submitting_, std::try_to_lock);
  if (!alone) return std::nullopt;
  return submissions_;
}

bool ContextTimer::calibrateIfIdle(uint64_t submissions) {
  const std::unique_lock alone(submitting_, std::try_to_lock);
  if (!alone || submissions != submissions_ || !awaitsCalibration_) return false;
  const bool mayRun = !anotherTracerIsActive;
  if (mayRun) loadAndCalibrate();
  awaitsCalibration_ = false;
  return mayRun;
}

void ContextTimer::loadAndCalibrate() try {
  const ClockAccess access = accessClock();
  const driver::InContext inContext(context_.handle);
  driver::check(inContext.status());
  driver::check(access.clock.stream() != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
  OwnKernels& kernels = loadedKernels_.emplace(context_.device);
  kernels_ = &kernels;
  if (launchesBlock() || calibration()) return;

  const bool stamps = stampKernels() != nullptr && kernels.stampsCanWait;
  StampLauncher* launcher = stamps ? launchers_.take(kernels) : nullptr;
  const std::optional<Calibration> measured = calibrate(kernels, launcher, access.clock, events_);
  launchers_.giveBack(launcher);
  auto& [mutex, byDevice] = perProcess<Calibrations>();
  const std::lock_guard lock(mutex);
  if (measured) byDevice.emplace(context_.device, *measured);
} catch (const driver::Error& error) {
  warn(formatted("the GPU timers' kernels could not be loaded ({}), so only events are used",
                 error.what()));
}

}  // namespace tracecup::timing

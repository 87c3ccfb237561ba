#include "timing/context_timer.h"

#include <chrono>
#include <map>

#include "base/per_process.h"
#include "base/settings.h"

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
      awaitsCalibration_(!launchesBlock() && !calibration()),
      clock_(context.handle, events_) {}

ContextTimer::ClockAccess ContextTimer::accessClock() {
  std::unique_lock lock(clockMutex_);
  return {std::move(lock), clock_, state_};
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
  const bool needed = !calibration();
  if (needed) {
    const ClockAccess access = accessClock();
    if (const auto measured = calibrate(context_.handle, access.clock, events_)) {
      auto& [mutex, byDevice] = perProcess<Calibrations>();
      const std::lock_guard lock(mutex);
      byDevice.emplace(context_.device, *measured);
    }
  }
  awaitsCalibration_ = false;
  return needed;
}

}  // namespace tracecup::timing

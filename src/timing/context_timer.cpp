#include "timing/context_timer.h"

#include <chrono>
#include <map>

#include "base/diagnostics.h"
#include "base/format.h"
#include "base/per_process.h"
#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

// The first load compiles our kernels. This only bounds the wait should the driver hang in it.
constexpr std::chrono::seconds kLongestLoad(10);
// Other processes may have their turns on the GPU first.
constexpr Nanoseconds kLongestWaitForStamp = 60 * kMillisecond;

struct Timers {
  std::mutex mutex;
  std::map<const model::Context*, ContextTimer> byContext;
};

}  // namespace

ContextTimer& ContextTimer::of(const model::Context& context) {
  auto& [mutex, byContext] = perProcess<Timers>();
  const std::lock_guard lock(mutex);
  return byContext.try_emplace(&context, context).first->second;
}

ContextTimer::ContextTimer(const model::Context& context)
    : context_(context), device_(DeviceTimer::of(context.device)) {}

void ContextTimer::setState(State state) {
  const auto lock = holdState();
  state_ = state;
  device_.poller.awaitPass();
  if (state != State::kClosed) return;
  operations_.abandon();
  events_.abandon();
}

std::shared_lock<std::shared_timed_mutex> ContextTimer::announceSubmission() {
  std::shared_lock lock(submitting_, std::chrono::system_clock::now() + kLongestLoad);
  ++submissions_;
  return lock;
}

std::optional<uint64_t> ContextTimer::submissionCount() {
  const std::unique_lock alone(submitting_, std::try_to_lock);
  if (!alone) return std::nullopt;
  return submissions_;
}

void ContextTimer::prepareIfIdle(std::optional<uint64_t> idleAt,
                                 bool (*mayAsk)(const model::Context&)) {
  const std::unique_lock alone(submitting_, std::try_to_lock);
  const auto held = holdState();
  if (!alone || state_ != State::kOpen || !awaitsIdleMoment()) return;
  const driver::InContext inContext(context_.handle);
  if (inContext.status() != CUDA_SUCCESS) return;
  operations_.prime();
  const bool wantsClock = gpuClockIsWanted;
  if (!anotherTracerIsActive) {
    if (idleAt != submissions_ && !(mayAsk(context_) && isIdle())) return;
    try {
      if (!isPrepared_[0]) kernels_ = &loadedKernels_.emplace(context_.device);
      if (wantsClock && loadedKernels_) readGpuClock(*loadedKernels_);
    } catch (const driver::Error& error) {
      warn(formatted("tracecup's own kernels could not be run ({}), so waits for SMs are estimated",
                     error.what()));
    }
  }
  isPrepared_[0] = true;
  isPrepared_[1] = wantsClock;
}

bool ContextTimer::isIdle() {
  if (allWork_ == nullptr &&
      driver::cuEventCreate(&allWork_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
    return false;
  return driver::cuCtxRecordEvent(context_.handle, allWork_) == CUDA_SUCCESS &&
         driver::cuEventQuery(allWork_) == CUDA_SUCCESS;
}

// For the work that comes before the first kernel. No other thread can submit meanwhile, so the
// legacy stream orders nothing.
void ContextTimer::readGpuClock(OwnKernels& kernels) {
  Arena::Block word(kernels.pinnedMemory, 1);
  const std::atomic_ref stamp(*word.words());
  stamp = 0;
  Window written{hostNow()};
  driver::check(kernels.launchStamp({.footprint = {1, 1}}, word.words(), CU_STREAM_LEGACY));
  for (const Nanoseconds deadline = hostNow() + kLongestWaitForStamp; hostNow() < deadline;) {
    const Nanoseconds asked = hostNow();
    if (stamp != 0) {
      written.latest = hostNow();
      device_.clock.add(stamp, written);
      return;
    }
    written.earliest = asked;
  }
  word.abandon();
}

}  // namespace tracecup::timing

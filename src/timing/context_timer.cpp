#include "timing/context_timer.h"

#include <map>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "timing/unseen_work.h"

namespace tracecup::timing {
namespace {

// Other processes may have their turns on the GPU first.
constexpr Nanoseconds kLongestWaitForStamp = 60 * kMillisecond;

struct Timers {
  std::mutex mutex;
  std::map<const model::Context*, ContextTimer> byContext;
};

}  // namespace

ContextTimer& ContextTimer::of(const model::Context& context) {
  ContextTimer* parent = context.parent != nullptr ? &of(*context.parent) : nullptr;
  auto& [mutex, byContext] = perProcess<Timers>();
  const std::lock_guard lock(mutex);
  return byContext.try_emplace(&context, context, parent).first->second;
}

ContextTimer::ContextTimer(const model::Context& context, ContextTimer* parent)
    : ContextState(context, DeviceTimer::of(context.device).clock),
      owner_(parent != nullptr ? *parent : *this),
      device_(DeviceTimer::of(context.device)) {}

void ContextTimer::setPhase(Phase phase) {
  const auto lock = holdPhase();
  storePhase(phase);
  device_.poller.awaitPass();
  if (phase != Phase::kClosed) return;
  operations_.abandon();
  events_.abandon();
}

void ContextTimer::noteDrained(uint64_t submissionCount) {
  idleness_.wasEverDrained = true;
  idleness_.hasWaitedInVain = false;
  drainedAt_ = submissionCount;
  drainedInEpoch_ = unseenWorkEpoch();
}

bool ContextTimer::isDrained() const {
  return drainedInEpoch_ == unseenWorkEpoch() && gate_.submissionCount() == drainedAt_;
}

void ContextTimer::prepare() {
  if (!awaitsIdleMoment()) return;
  operations_.prime();
  const bool wantsClock = gpuClockIsWanted();
  try {
    if (!anotherTracerIsActive() && !isPrepared_[0])
      kernels_ = &loadedKernels_.emplace(context().device);
    if (wantsClock && kernels() != nullptr) readGpuClock(*kernels_);
  } catch (const driver::Error& error) {
    warn(diagnostic::kEstimatedTimes,
         formatted("tracecup's own kernels could not be run ({}), so waits for SMs are estimated",
                   error.what()));
  }
  isPrepared_[0] = true;
  isPrepared_[1] = wantsClock;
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

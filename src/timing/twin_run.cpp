#include "timing/twin_run.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

// From a kernel's end to the stamp that waits for it. One in the chain delays the next node as
// much.
constexpr Nanoseconds kStampLag = 600;
constexpr Nanoseconds kEventLead = 2400;
constexpr Nanoseconds kStampError = 1000;
constexpr Nanoseconds kEventError = 2000;
// From the last mark until the launch is seen to have ended.
constexpr Window kTail{1500, 7000};
// By which the GPU's clock may part from the host's.
constexpr Nanoseconds kDriftsOnePartIn = 50'000;

// A stamp on a side branch may find no room on the GPU until later nodes have ended. Returns which.
std::vector<bool> correctLateMarks(const TwinPlan& plan, std::vector<Nanoseconds>& times) {
  std::vector<bool> late(times.size());
  for (size_t i = plan.work.size(); i-- > 0;) {
    const TwinPlan::Work& work = plan.work[i];
    for (const uint32_t mark : work.startMarks) {
      if (times[mark] < times[work.mark]) continue;
      times[mark] = times[work.mark] - kDispatch;
      late[mark] = true;
    }
  }
  return late;
}

// When the first mark ran, by the launch's end as far as that tells, and else by its start.
Estimate firstMarkOf(const Operation& launch, Nanoseconds span) {
  const Interval& whole = *launch.interval;
  const Window& end = launch.seen.end;
  Estimate first{{end.earliest - kTail.latest - span, end.latest - kTail.earliest - span}};
  first.earliest = first.nearestTo(whole.start + kStampLag - whole.error);
  first.latest = first.nearestTo(whole.start + kStampLag + whole.error);
  const bool trustsEnd = whole.error > kTail.width() && isAnchor(launch.seen);
  first.best = trustsEnd ? first.middle() : first.nearestTo(whole.start + kStampLag);
  first.best = std::max(first.best, launch.submitted.callStart + kStampLag);
  return first;
}

}  // namespace

TwinRun::TwinRun(ContextTimer& timer, OwnKernels* kernels, std::shared_ptr<const TwinPlan> plan,
                 std::shared_ptr<Arena::Block> deviceStamps)
    : timer_(timer), plan_(std::move(plan)), deviceStamps_(std::move(deviceStamps)) {
  if (deviceStamps_) {
    stamps_.emplace(kernels->pinnedMemory, plan_->markCount());
    return;
  }
  try {
    while (events_.size() < plan_->markCount()) events_.push_back(timer_.events().take());
  } catch (const driver::Error&) {
    for (CUevent event : events_) timer_.events().giveBack(event);
    throw;
  }
}

TwinRun::~TwinRun() {
  for (CUevent event : events_) timer_.events().giveBack(event);
  if (!mayBeRunning_ || !stamps_) return;
  stamps_->abandon();
  deviceStamps_->abandon();
}

std::vector<Nanoseconds> TwinRun::timesSinceFirstMark() const {
  const auto held = timer_.holdState();
  driver::check(timer_.state() != ContextTimer::State::kClosed ? CUDA_SUCCESS
                                                               : CUDA_ERROR_CONTEXT_IS_DESTROYED);
  std::vector<Nanoseconds> times(plan_->markCount());
  std::optional<driver::InContext> inContext;
  if (!stamps_) inContext.emplace(timer_.context().handle);
  for (size_t mark = 0; mark < times.size(); ++mark) {
    if (stamps_) {
      times[mark] = static_cast<Nanoseconds>(stamps()[mark] - stamps()[TwinPlan::kFirstMark]);
    } else {
      float milliseconds = 0;
      driver::check(
          driver::cuEventElapsedTime(&milliseconds, events_[TwinPlan::kFirstMark], events_[mark]));
      times[mark] = rounded(static_cast<double>(milliseconds) * kMillisecond);
    }
  }
  return times;
}

std::vector<Interval> TwinRun::read(const Operation& launch) try {
  mayBeRunning_ = false;
  std::vector<Nanoseconds> times = timesSinceFirstMark();
  const Nanoseconds span = *std::max_element(times.begin(), times.end());
  const Estimate first = firstMarkOf(launch, span);
  for (Nanoseconds& time : times) time += first.best - kStampLag;
  const std::vector<bool> late = correctLateMarks(*plan_, times);
  const Nanoseconds chainLead = stamps_ ? kStampLag : kEventLead;
  const Nanoseconds error = first.error() + (stamps_ ? kStampError : kEventError);

  std::vector<Nanoseconds> earliestStarts(times.size());  // By the mark after the work.
  std::vector<Interval> intervals;
  intervals.reserve(plan_->work.size());
  for (const TwinPlan::Work& work : plan_->work) {
    Interval interval{launch.submitted.callStart, times[work.mark]};
    bool isLate = late[work.mark];
    Nanoseconds earliest = first.best;
    for (const uint32_t mark : work.startMarks) {
      const Nanoseconds lead = plan_->isInChain[mark] ? chainLead : 0;
      // The lead is an estimate, so it must leave the node some time.
      const Nanoseconds latest = std::max(times[mark], interval.end - kDispatch);
      interval.start = std::max(interval.start, std::min(times[mark] + lead, latest));
      isLate |= late[mark];
      earliest = std::max(earliest, earliestStarts[mark]);
    }
    interval.end = std::max(interval.end, interval.start + 1);
    earliestStarts[work.mark] = work.isProgrammatic ? earliest : interval.start;
    if (isLate) {
      interval.setError(error + span, Doubt::kCrowded);
    } else if (work.isProgrammatic) {
      interval.setError(error + std::max<Nanoseconds>(interval.start - earliest, 0),
                        Doubt::kOverlap);
    } else {
      interval.setError(error, Doubt::kUnwatched);
    }
    interval.error += span / kDriftsOnePartIn;
    intervals.push_back(interval);
  }
  return intervals;
} catch (const driver::Error& error) {
  warn(formatted("the times in a graph could not be read ({}); it is recorded without times",
                 error.what()));
  return {};
}

}  // namespace tracecup::timing

#include "timing/twin_run.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/format.h"

namespace tracecup::timing {

TwinRun::TwinRun(ContextTimer& timer, OwnKernels* kernels, std::shared_ptr<const TwinPlan> plan,
                 std::shared_ptr<Arena::Block> deviceStamps)
    : timer_(timer), plan_(std::move(plan)), deviceStamps_(std::move(deviceStamps)) {
  if (deviceStamps_) {
    stamps_.emplace(kernels->pinnedMemory, plan_->markCount);
    return;
  }
  while (events_.size() < plan_->markCount) {
    if (events_.emplace_back(timer_.events().take()) != nullptr) continue;
    for (CUevent event : events_) timer_.events().giveBack(event);
    throw driver::Error(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

TwinRun::~TwinRun() {
  for (CUevent event : events_) timer_.events().giveBack(event);
  if (!mayBeRunning_ || !stamps_) return;
  stamps_->abandon();
  deviceStamps_->abandon();
}

std::vector<Nanoseconds> TwinRun::markTimes(const Markers& launch, GpuClock& clock,
                                            const Calibration& calibration) const {
  std::vector<Nanoseconds> times(plan_->markCount);
  for (size_t mark = 0; mark < times.size(); ++mark) {
    if (stamps_) {
      times[mark] = clock.readStamp(stamps()[mark] - calibration.stamps.lag, launch.callReturn);
    } else {
      const GpuClock::Reading reading = clock.read(events_[mark], launch.callReturn);
      driver::check(reading.status);
      times[mark] = reading.time;
    }
  }
  // Roots wait for the first mark, where other nodes run beside the one before them.
  times[TwinPlan::kFirstMark] += calibration.stamps.enclosingCost;
  return times;
}

std::vector<Interval> TwinRun::read(const Markers& launch, GpuClock& clock,
                                    const Calibration& calibration) try {
  mayBeRunning_ = false;
  const std::vector<Nanoseconds> times = markTimes(launch, clock, calibration);
  const bool coarse = !clock.isAnchored() || !stamps_ || !clock.stampsAreTied();
  std::vector<Interval> intervals;
  intervals.reserve(plan_->work.size());
  for (const TwinPlan::Work& work : plan_->work) {
    Interval interval{0, times[work.mark], coarse};
    for (const uint32_t mark : work.startMarks) interval.start = std::max(interval.start, times[mark]);
    interval.start = std::max(interval.start, launch.callStart);
    // Bounding one that is merely short would make it overlap the one before.
    intervals.push_back(interval.start < interval.end ? interval
                                                      : bounded(interval, launch, calibration));
  }
  return intervals;
} catch (const driver::Error& error) {
  warn(formatted("the times in a graph could not be read ({}); it is recorded without times",
                 error.what()));
  return {};
}

}  // namespace tracecup::timing

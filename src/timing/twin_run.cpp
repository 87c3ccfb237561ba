#include "timing/twin_run.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/format.h"

namespace tracecup::timing {
namespace {

// A stamp on a side branch may find no room on the GPU until later nodes have ended. Returns which.
std::vector<bool> correctLateMarks(const TwinPlan& plan, Nanoseconds shortest,
                                   std::vector<Nanoseconds>& times) {
  std::vector<bool> late(times.size());
  for (size_t i = plan.work.size(); i-- > 0;) {
    const TwinPlan::Work& work = plan.work[i];
    for (const uint32_t mark : work.startMarks) {
      if (times[mark] < times[work.mark]) continue;
      times[mark] = times[work.mark] - shortest;
      late[mark] = true;
    }
  }
  return late;
}

}  // namespace

TwinRun::TwinRun(ContextTimer& timer, OwnKernels* kernels, std::shared_ptr<const TwinPlan> plan,
                 std::shared_ptr<Arena::Block> deviceStamps)
    : timer_(timer), plan_(std::move(plan)), deviceStamps_(std::move(deviceStamps)) {
  if (deviceStamps_) {
    stamps_.emplace(kernels->pinnedMemory, plan_->markCount());
    return;
  }
  while (events_.size() < plan_->markCount()) {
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
  const Nanoseconds lag = calibration.stamps.tieExcess + calibration.stamps.lag;
  std::vector<Nanoseconds> times(plan_->markCount());
  for (size_t mark = 0; mark < times.size(); ++mark) {
    if (stamps_) {
      times[mark] = clock.readStamp(stamps()[mark] - lag, launch.callReturn);
    } else {
      const GpuClock::Reading reading = clock.read(events_[mark], launch.callReturn);
      driver::check(reading.status);
      times[mark] = reading.time;
    }
  }
  return times;
}

std::vector<Interval> TwinRun::read(const Markers& launch, GpuClock& clock,
                                    const Calibration& calibration) try {
  mayBeRunning_ = false;
  std::vector<Nanoseconds> times = markTimes(launch, clock, calibration);
  const std::vector<bool> late = correctLateMarks(*plan_, calibration.dispatch, times);
  const bool coarse = !clock.isAnchored() || !stamps_ || !clock.stampsAreTied();
  const Nanoseconds chainLead = stamps_ ? calibration.stamps.lag : calibration.busyLead;

  std::vector<Interval> intervals;
  intervals.reserve(plan_->work.size());
  for (const TwinPlan::Work& work : plan_->work) {
    Interval interval{launch.callStart, times[work.mark], coarse || late[work.mark]};
    for (const uint32_t mark : work.startMarks) {
      const Nanoseconds lead = plan_->isInChain[mark] ? chainLead : 0;
      // The lead is an estimate, so it must leave the node some time.
      const Nanoseconds latest = std::max(times[mark], interval.end - calibration.dispatch);
      interval.start = std::max(interval.start, std::min(times[mark] + lead, latest));
      interval.coarse |= late[mark];
    }
    interval.end = std::max(interval.end, interval.start + 1);
    intervals.push_back(interval);
  }
  return intervals;
} catch (const driver::Error& error) {
  warn(formatted("the times in a graph could not be read ({}); it is recorded without times",
                 error.what()));
  return {};
}

}  // namespace tracecup::timing

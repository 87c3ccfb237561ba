#include "timing/marker_chain.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/format.h"
#include "timing/bracket.h"

namespace tracecup::timing {
namespace {

// How long a marker holds back the operation after it.
Nanoseconds leadAfter(Method method, const Markers& next, const Calibration& calibration) {
  if (method == Method::kEvent) return calibration.busyLead;
  if (method == Method::kEnclosingStamps) return calibration.stamps.leadAfterEnclosed;
  return next.overlaps ? 0 : calibration.stamps.leadAfterFollowed;
}

GpuClock::Reading readEnd(const Markers& markers, GpuClock& clock, const Calibration& calibration) {
  const Nanoseconds earliest = markers.markerReturn + calibration.idleLead;
  if (markers.stamps == nullptr) return clock.read(markers.last(), earliest);
  const auto isAwaited = [&] {
    return markers.stamps->isAwaited() ||
           (markers.reference != nullptr && markers.reference->isAwaited());
  };
  if (isAwaited()) {
    const CUresult health = clock.health();
    if (isAwaited()) return {health == CUDA_SUCCESS ? CUDA_ERROR_NOT_READY : health};
  }
  return {CUDA_SUCCESS, clock.readStamp(markers.stamps->end, earliest)};
}

// To take from a marker's time, for the operation's end.
Nanoseconds lagOf(Method method, const StampCalibration& stamps) {
  if (method == Method::kEvent) return 0;
  return stamps.tieExcess + (method == Method::kFollowingStamp ? stamps.followingLag : stamps.lag);
}

}  // namespace

MarkerChain::Times MarkerChain::read(const Markers& markers, GpuClock& clock,
                                     const Calibration& calibration) {
  if (!markers.hasEnd()) return {{CUDA_ERROR_INVALID_HANDLE}};
  Times times{readEnd(markers, clock, calibration)};
  if (times.last.status == CUDA_SUCCESS && markers.before != nullptr) {
    const GpuClock::Reading before = clock.read(markers.before, markers.callStart);
    if (before.status == CUDA_SUCCESS) times.before = before.time;
  }
  return times;
}

std::optional<Interval> MarkerChain::settle(const Markers& markers, const Times& times,
                                            const ContextTimer::ClockAccess& access,
                                            const Calibration& original) {
  const std::optional<Previous> previous = std::exchange(previous_, std::nullopt);
  if (access.state == ContextTimer::State::kClosed) {
    warn("GPU work had not finished when its context was destroyed; it is recorded without times");
    return std::nullopt;
  }
  if (times.last.status != CUDA_SUCCESS) {
    if (markers.hasEnd()) {
      warn(formatted(
          "the time of some GPU work could not be read ({}); it is recorded without times",
          driver::errorName(times.last.status)));
    }
    discard(markers);
    return std::nullopt;
  }

  if (markers.reference != nullptr) access.drift.learn(markers, original);
  const Calibration calibration = access.drift.correct(original);
  const Nanoseconds end = times.last.time - lagOf(markers.method, calibration.stamps);
  Interval interval;
  if (markers.method == Method::kEnclosingStamps) {
    const auto between = static_cast<Nanoseconds>(markers.stamps->end - markers.stamps->start);
    interval =
        bounded({end - between + calibration.stamps.enclosingCost, end}, markers, calibration);
  } else {
    std::optional<Nanoseconds> reached = times.before;
    if (markers.before == nullptr && previous) {
      // As if the previous marker had been an event.
      reached =
          previous->end + leadAfter(previous->method, markers, calibration) - calibration.busyLead;
    }
    interval = estimate(markers, reached, end, calibration);
  }
  interval.coarse |= !access.clock.isAnchored();
  previous_ = {end, markers.method};
  if (markers.reference != nullptr) {
    if (markers.method == Method::kFollowingStamp)
      previous_->end += static_cast<Nanoseconds>(markers.reference->end - markers.stamps->end);
    markers.reference->release();
  }

  if (markers.last() != markers.before) markers.timer->events().giveBack(markers.before);
  if (markers.stamps != nullptr) {
    interval.coarse |= !access.clock.stampsAreTied();
    markers.stamps->release();
  } else {
    access.clock.retire(markers.last(), end);
  }
  return interval;
}

}  // namespace tracecup::timing

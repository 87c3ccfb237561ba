#include "timing/estimate.h"

#include <algorithm>

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kUsualError = kMicrosecond;
// A launch call that takes longer was interrupted or ran on cold caches, so its return says
// little about when the kernel was submitted.
constexpr Nanoseconds kSlowCall = 50 * kMicrosecond;
constexpr Nanoseconds kUsualCall = 10 * kMicrosecond;

}  // namespace

Interval bounded(Interval interval, const Markers& markers, const Calibration& calibration) {
  const Nanoseconds shortest = std::max<Nanoseconds>(calibration.dispatch, 1);
  interval.start = std::max(std::min(interval.start, interval.end - shortest), markers.callStart);
  interval.end = std::max(interval.end, interval.start + 1);
  return interval;
}

Interval estimate(const Markers& markers, std::optional<Nanoseconds> reached, Nanoseconds finished,
                  const Calibration& calibration) {
  const Nanoseconds afterPrevious = reached ? *reached + calibration.busyLead : 0;
  Interval interval{.end = finished, .coarse = markers.shared || !reached};

  if (markers.isQueued()) {
    const Nanoseconds submitted = markers.progress == Progress::kStreamed
                                      ? std::min(markers.callReturn, markers.callStart + kUsualCall)
                                      : markers.callReturn;
    const Nanoseconds afterCall = submitted + calibration.idleLead;
    interval.start = std::max(afterPrevious, afterCall);
    // A marker that was queued after the operation had ended gives only an upper bound.
    const Nanoseconds markerDelay = markers.markerReturn - markers.callReturn;
    const bool markerLate = markerDelay > calibration.busyLead + kUsualError &&
                            finished < markers.markerReturn + calibration.idleLead;
    const bool callSlow =
        afterCall > afterPrevious && markers.callReturn - markers.callStart > kSlowCall;
    interval.coarse |=
        markerLate || callSlow || interval.start > finished + kUsualError - calibration.dispatch;
  } else {
    interval.start = afterPrevious;
    if (markers.progress == Progress::kFinished) interval.end = markers.callReturn;
  }
  return bounded(interval, markers, calibration);
}

}  // namespace tracecup::timing

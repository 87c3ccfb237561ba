// The timers' arithmetic: from marker times to an operation's start and end.
#pragma once

#include <optional>

#include "timing/calibration.h"
#include "timing/markers.h"

namespace tracecup::timing {

struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  // It may be off by more than the timer's usual error.
  bool coarse = false;
};

// Makes an interval no shorter than any operation is, and no earlier than its call.
Interval bounded(Interval interval, const Markers& markers, const Calibration& calibration);

// `reached` is when the stream got to the marker before the operation, and `finished` when it got
// to the one after. The result is bounded.
Interval estimate(const Markers& markers, std::optional<Nanoseconds> reached, Nanoseconds finished,
                  const Calibration& calibration);

}  // namespace tracecup::timing

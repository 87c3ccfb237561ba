// The event timer's arithmetic: from marker times to an operation's start and end.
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

// `reached` is when the stream got to the marker before the operation, and `finished` when it got
// to the one after. The result is never empty, and never starts before the call.
Interval estimate(const Markers& markers, std::optional<Nanoseconds> reached, Nanoseconds finished,
                  const Calibration& calibration);

}  // namespace tracecup::timing

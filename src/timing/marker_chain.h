// Works out the times of one thread's operations on one stream, in their order.
#pragma once

#include <optional>

#include "timing/context_timer.h"
#include "timing/estimate.h"

namespace tracecup::timing {

class MarkerChain {
 public:
  struct Times {
    GpuClock::Reading last;
    std::optional<Nanoseconds> before;
  };

  // NOT_READY while the operation is unfinished.
  static Times read(const Markers& markers, GpuClock& clock, const Calibration& calibration);

  // Takes the next operation, and recycles its markers. Nothing, with a diagnostic, if it has no
  // times.
  std::optional<Interval> settle(const Markers& markers, const Times& times,
                                 const ContextTimer::ClockAccess& access,
                                 const Calibration& original);

 private:
  struct Previous {
    Nanoseconds end;
    Method method;
  };

  std::optional<Previous> previous_;
};

}  // namespace tracecup::timing

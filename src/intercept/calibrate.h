#pragma once

#include "activity/overhead.h"
#include "intercept/audience.h"
#include "timing/context_timer.h"

namespace tracecup::intercept {

// Calibrates if the context is still idle, and tells clients what that cost the thread.
inline void calibrate(timing::ContextTimer& timer, uint64_t submissions) {
  const Audience audience(CUPTI_ACTIVITY_KIND_OVERHEAD);
  if (!timer.calibrateIfIdle(submissions)) return;
  audience.send(nullptr, 0, [](const activity::Recording& recording, uint64_t began) {
    return activity::overheadSince(recording, CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE, began);
  });
}

}  // namespace tracecup::intercept

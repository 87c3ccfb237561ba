#pragma once

#include "activity/records.h"
#include "model/memory.h"
#include "timing/markers.h"

namespace tracecup::intercept {

// A copy, whichever function made it.
struct Copy {
  model::Memory source;
  model::Memory destination;
  uint64_t bytes = 0;
  uint64_t count = 1;  // More than 1 for like parts of a batch.

  // MEMCPY2 between two devices, else MEMCPY.
  CUpti_ActivityKind recordKind() const;
  timing::Progress progress(bool isAsync) const;
  bool isLike(const Copy& other) const;
};

// Everything but the ids of its own stream, and the times.
activity::GpuRecord copyRecord(const Copy& copy, bool isAsync);

}  // namespace tracecup::intercept

// Turns GPU work into the records that each of its clients chose, on that client's clock. Hold the
// collector's lock.
#pragma once

#include <optional>

#include "records/gpu_work.h"
#include "timing/estimation/clock_sync.h"

namespace tracecup::delivery {

struct WorkTimes {
  timing::Interval interval;
  const timing::ClockSync* gpuClock;
};

// Without `times`, the records have none.
void sendWork(const records::GpuWork& work, const records::GpuWork::Recipient& recipient,
              const std::optional<WorkTimes>& times);

// Call before a client's first GPU record, and whenever its clock changes.
void startClockOf(ClientSlot client);

}  // namespace tracecup::delivery

// Turns GPU work into the records that each of its clients chose, on that client's clock.
#pragma once

#include <array>
#include <optional>

#include "client/clock.h"
#include "records/error_bound.h"
#include "records/gpu_work.h"
#include "timing/estimation/clock_sync.h"

namespace tracecup::activity {

struct WorkTimes {
  timing::Interval interval;
  const timing::ClockSync* gpuClock;
};

// For one thread at a time.
class WorkSender {
 public:
  // Without `times`, the records have none.
  void send(const GpuWork& work, const GpuWork::Recipient& recipient,
            const std::optional<WorkTimes>& times);

  // Call before a client's first GPU record, and whenever its clock changes.
  void startClock(ClientSlot client) { clockOf(client, hostNow()); }

 private:
  struct ClientTimes {
    uint64_t start = 0;
    uint64_t end = 0;
    ErrorBound bound;
  };

  struct ClientClock {
    CUpti_TimestampCallbackFunc source = nullptr;
    timing::ClockMap map;
  };

  void sendNodes(const GpuWork& work, const GpuWork::Recipient& recipient,
                 const std::optional<WorkTimes>& times);
  void sendRecord(GpuRecord record, const GpuWork::Recipient& recipient,
                  const std::optional<WorkTimes>& times);
  ClientTimes onClockOf(const GpuWork::Recipient& recipient, const WorkTimes& times);
  const timing::ClockMap& clockOf(ClientSlot client, Nanoseconds upTo);

  std::array<ClientClock, kMaxClients> clocks_;
  std::array<int64_t, kMaxClients> lastGridIds_{};
};

}  // namespace tracecup::activity

// Turns GPU work into the records that each of its clients chose, on that client's clock.
#pragma once

#include <array>
#include <optional>

#include "activity/gpu_work.h"
#include "timing/client_clock.h"
#include "timing/estimate.h"

namespace tracecup::activity {

struct WorkTimes {
  timing::Interval interval;
  // What turns a host time near the interval into the GPU's. Nothing if that is unknown.
  std::optional<Nanoseconds> toGpuClock;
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
  struct ClientClock {
    CUpti_TimestampCallbackFunc source = nullptr;
    timing::ClockMap map;
  };

  void sendNodes(const GpuWork& work, const GpuWork::Recipient& recipient,
                 const std::optional<WorkTimes>& times);
  void sendRecord(GpuRecord record, const GpuWork::Recipient& recipient,
                  const std::optional<WorkTimes>& times);
  std::pair<uint64_t, uint64_t> onClockOf(const GpuWork::Recipient& recipient,
                                          const WorkTimes& times);
  const timing::ClockMap& clockOf(ClientSlot client, Nanoseconds upTo);

  std::array<ClientClock, kMaxClients> clocks_;
  std::array<int64_t, kMaxClients> lastGridIds_{};
};

}  // namespace tracecup::activity

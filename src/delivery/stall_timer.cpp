#include "delivery/stall_timer.h"
#include "client/client.h"

namespace tracecup::delivery {

StallTimer::StallTimer(CUpti_ActivityOverheadKind kind) : kind_(kind) {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const client::ActivityState& activity = client::Client::at(slot).activity;
    if (!activity.wantsHere(CUPTI_ACTIVITY_KIND_OVERHEAD)) continue;
    clients_.insert(slot);
    starts_[slot] = activity.now();
  }
}

StallTimer::StallTimer(CUpti_ActivityOverheadKind kind, Nanoseconds lasted,
                       const std::array<uint64_t, kMaxClients>& starts)
    : StallTimer(kind) {
  began_ -= lasted;
  for (const ClientSlot slot : clients_) {
    if (starts[slot] != 0) starts_[slot] = starts[slot];
  }
}

}  // namespace tracecup::delivery

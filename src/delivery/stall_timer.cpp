#include "delivery/stall_timer.h"
#include "client/client.h"

namespace tracecup::delivery {

StallTimer::StallTimer(CUpti_ActivityOverheadKind kind) : kind_(kind) {
  for (const client::Client& client : client::Client::all()) {
    if (!client.activity.wantsHere(CUPTI_ACTIVITY_KIND_OVERHEAD)) continue;
    clients_.insert(client.slot());
    starts_[client.slot()] = client.activity.now();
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

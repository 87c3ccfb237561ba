#include "delivery/stall.h"

#include "base/diagnostics.h"
#include "client/external_ids.h"
#include "client/overhead.h"
#include "delivery/producer.h"

namespace tracecup::activity {

Stall::Stall(CUpti_ActivityOverheadKind kind) : kind_(kind) {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const Recording& recording = Recording::of(slot);
    if (!recording.wantsHere(CUPTI_ACTIVITY_KIND_OVERHEAD)) continue;
    clients_.insert(slot);
    starts_[slot] = recording.now();
  }
}

Stall::Stall(CUpti_ActivityOverheadKind kind, Nanoseconds lasted,
             const std::array<uint64_t, kMaxClients>& starts)
    : Stall(kind) {
  began_ -= lasted;
  for (const ClientSlot slot : clients_) {
    if (starts[slot] != 0) starts_[slot] = starts[slot];
  }
}

Stall::~Stall() {
  if (hostNow() - began_ < kShortest) return;
  try {
    for (const ClientSlot slot : clients_) {
      const Recording& recording = Recording::of(slot);
      Producer::current().add(envelopeFor(recording, 0),
                              bytesOf(overheadSince(recording, kind_, starts_[slot])));
    }
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, "an OVERHEAD record was lost, because memory ran out");
  }
}

}  // namespace tracecup::activity

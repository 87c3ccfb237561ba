#include "activity/stall.h"

#include "activity/external_ids.h"
#include "activity/overhead.h"
#include "activity/producer.h"
#include "base/diagnostics.h"

namespace tracecup::activity {
namespace {

constexpr Nanoseconds kShortestStall = 50 * kMicrosecond;

}  // namespace

Stall::Stall(CUpti_ActivityOverheadKind kind) : kind_(kind) {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const Recording& recording = Recording::of(slot);
    if (!recording.wantsHere(CUPTI_ACTIVITY_KIND_OVERHEAD)) continue;
    clients_.insert(slot);
    starts_[slot] = recording.now();
  }
}

Stall::~Stall() {
  if (hostNow() - began_ < kShortestStall) return;
  try {
    for (const ClientSlot slot : clients_) {
      const Recording& recording = Recording::of(slot);
      Producer::current().add(envelopeFor(recording, 0),
                              bytesOf(overheadSince(recording, kind_, starts_[slot])));
    }
  } catch (const std::bad_alloc&) {
    warn("an OVERHEAD record was lost, because memory ran out");
  }
}

}  // namespace tracecup::activity

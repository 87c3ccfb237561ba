#pragma once

#include <array>
#include <utility>

#include "client/external_ids.h"
#include "delivery/producer.h"
#include "dispatch/gates.h"
#include "model/context.h"

namespace tracecup::intercept {

// The clients that want a kind of record which is complete as soon as it is made. Each has its own
// clock and type of thread id, so a record is made for each.
class Audience {
 public:
  // Notes the time on each one's clock.
  explicit Audience(CUpti_ActivityKind kind, ClientSet among = clientsWithRecords) : kind_(kind) {
    if (!wantedKinds.test(kind)) return;
    for (const ClientSlot slot : among) {
      const activity::Recording& recording = activity::Recording::of(slot);
      if (!recording.wantsAnywhere(kind)) continue;
      members_.insert(slot);
      began_[slot] = recording.now();
    }
  }

  explicit operator bool() const { return !members_.isEmpty(); }

  template <typename Predicate>
  void keepIf(Predicate predicate) {
    for (const ClientSlot slot : std::exchange(members_, {})) {
      if (predicate(activity::Recording::of(slot))) members_.insert(slot);
    }
  }

  // Sends make(recording, began) to those that want it in `context`, which may be null. Pass 0 for
  // a record that belongs to no call.
  template <typename Make>
  void send(const model::Context* context, uint32_t correlationId, Make make) const {
    for (const ClientSlot slot : members_) {
      const activity::Recording& recording = activity::Recording::of(slot);
      if (!(context != nullptr ? recording.wantsIn(context->id, kind_)
                               : recording.wantsHere(kind_)))
        continue;
      auto record = make(recording, began_[slot]);
      record.kind = kind_;
      activity::Producer::current().add(activity::envelopeFor(recording, correlationId),
                                        activity::bytesOf(record));
    }
  }

  // For a record that is the same for all, apart from its `timestamp`.
  template <typename Record>
  void sendStamped(const model::Context* context, uint32_t correlationId, Record record) const {
    send(context, correlationId, [&](const activity::Recording&, [[maybe_unused]] uint64_t began) {
      if constexpr (requires { record.timestamp; }) record.timestamp = began;
      return record;
    });
  }

 private:
  CUpti_ActivityKind kind_;
  ClientSet members_;
  std::array<uint64_t, kMaxClients> began_{};
};

}  // namespace tracecup::intercept

#pragma once

#include <array>
#include <utility>

#include "client/client.h"
#include "client/external_ids.h"
#include "delivery/producer.h"
#include "dispatch/gates.h"
#include "model/context.h"

namespace tracecup::dispatch {

// The clients that want a kind of record which is complete as soon as it is made. Each has its own
// clock and type of thread id, so a record is made for each.
class Recipients {
 public:
  // Notes the time on each one's clock.
  explicit Recipients(CUpti_ActivityKind kind, ClientSet among = clientsWithRecords())
      : kind_(kind) {
    if (!isEnabled(kind)) return;
    for (const ClientSlot slot : among) {
      const client::ActivityState& activity = client::Client::at(slot).activity;
      if (!activity.wantsAnywhere(kind)) continue;
      members_.insert(slot);
      generations_[slot] = activity.generation();
      began_[slot] = activity.now();
    }
  }

  explicit operator bool() const { return !members_.isEmpty(); }

  template <typename Predicate>
  void keepIf(Predicate predicate) {
    for (const ClientSlot slot : std::exchange(members_, {})) {
      if (predicate(client::Client::at(slot).activity)) members_.insert(slot);
    }
  }

  // Sends make(activity, began) to those that want it in `context`, which may be null. Pass 0 for
  // a record that belongs to no call.
  template <typename Make>
  void send(const model::Context* context, uint32_t correlationId, Make make) const {
    for (const ClientSlot slot : members_) {
      const client::ActivityState& activity = client::Client::at(slot).activity;
      if (activity.generation() != generations_[slot]) continue;
      if (!(context != nullptr ? activity.wantsIn(context->id, kind_) : activity.wantsHere(kind_)))
        continue;
      auto record = make(activity, began_[slot]);
      record.kind = kind_;
      delivery::Producer::current().add(client::envelopeFor(activity, correlationId),
                                        records::bytesOf(record));
    }
  }

  // For a record that is the same for all, apart from its `timestamp`.
  template <typename Record>
  void sendStamped(const model::Context* context, uint32_t correlationId, Record record) const {
    send(context, correlationId,
         [&](const client::ActivityState&, [[maybe_unused]] uint64_t began) {
           if constexpr (requires { record.timestamp; }) record.timestamp = began;
           return record;
         });
  }

 private:
  CUpti_ActivityKind kind_;
  ClientSet members_;
  std::array<uint64_t, kMaxClients> began_{};
  std::array<uint32_t, kMaxClients> generations_{};
};

}  // namespace tracecup::dispatch

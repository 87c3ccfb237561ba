#pragma once

#include <array>

#include "base/clock.h"
#include "client/client.h"
#include "client/external_ids.h"
#include "client/overhead.h"

namespace tracecup::delivery {

// Times a wait that tracecup causes on one of the program's threads, for the clients that want
// OVERHEAD records.
class StallTimer {
 public:
  // Shorter ones would not show in a timeline.
  static constexpr Nanoseconds kShortest = 50 * kMicrosecond;

  [[gnu::noinline]] explicit StallTimer(CUpti_ActivityOverheadKind kind);
  // For one that has lasted so long already, since those times on the clients' clocks.
  [[gnu::noinline]] StallTimer(CUpti_ActivityOverheadKind kind, Nanoseconds lasted,
                               const std::array<uint64_t, kMaxClients>& starts);

  // Calls add(envelope, bytes) with each client's record, if it has lasted long enough.
  template <typename Add>
  void finish(Add add) const {
    if (hostNow() - began_ < kShortest) return;
    for (const ClientSlot slot : clients_) {
      const client::ActivityState& activity = client::Client::at(slot).activity;
      add(client::envelopeFor(activity, 0),
          records::bytesOf(client::overheadSince(activity, kind_, starts_[slot])));
    }
  }

 private:
  CUpti_ActivityOverheadKind kind_;
  Nanoseconds began_ = hostNow();
  ClientSet clients_;
  // On each client's clock.
  std::array<uint64_t, kMaxClients> starts_{};
};

}  // namespace tracecup::delivery

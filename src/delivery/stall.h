#pragma once

#include <cupti.h>

#include <array>

#include "base/clock.h"
#include "records/client_slot.h"

namespace tracecup::activity {

// Hold this while tracecup keeps one of the program's threads waiting. If that turns out long
// enough to show in a timeline, it becomes an OVERHEAD record.
class Stall {
 public:
  static constexpr Nanoseconds kShortest = 50 * kMicrosecond;

  [[gnu::noinline]] explicit Stall(CUpti_ActivityOverheadKind kind);
  // For one that has lasted so long already, since those times on the clients' clocks.
  [[gnu::noinline]] Stall(CUpti_ActivityOverheadKind kind, Nanoseconds lasted,
                          const std::array<uint64_t, kMaxClients>& starts);
  [[gnu::noinline]] ~Stall();
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;

  void forget() { clients_ = {}; }

 private:
  CUpti_ActivityOverheadKind kind_;
  Nanoseconds began_ = hostNow();
  ClientSet clients_;
  // On each client's clock.
  std::array<uint64_t, kMaxClients> starts_{};
};

}  // namespace tracecup::activity

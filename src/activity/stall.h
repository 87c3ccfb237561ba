#pragma once

#include <cupti.h>

#include <array>

#include "base/client_slot.h"
#include "base/clock.h"

namespace tracecup::activity {

// Hold this while tracecup keeps one of the program's threads waiting. If that turns out long
// enough to show in a timeline, it becomes an OVERHEAD record.
class Stall {
 public:
  [[gnu::noinline]] explicit Stall(CUpti_ActivityOverheadKind kind);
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

#pragma once

#include "delivery/stall_timer.h"

namespace tracecup::delivery {

// Hold this while tracecup keeps one of the program's threads waiting. If that turns out long, it
// becomes an OVERHEAD record.
class Stall : private StallTimer {
 public:
  using StallTimer::kShortest;
  using StallTimer::StallTimer;

  [[gnu::noinline]] ~Stall();
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;
};

}  // namespace tracecup::delivery

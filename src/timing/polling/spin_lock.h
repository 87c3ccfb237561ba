#pragma once

#include <sched.h>

#include <atomic>

#include "base/clock.h"

namespace tracecup::timing {

// A lock that is seldom contended, and that nobody sleeps on. Releasing it is a plain store, where
// a mutex would wait for the driver's writes to the GPU to drain.
class SpinLock {
 public:
  // Pairs with the release in unlock().
  bool tryLock() { return !held_.exchange(true, std::memory_order_acquire); }

  bool tryLockFor(Nanoseconds patience) {
    if (tryLock()) return true;
    for (const Nanoseconds deadline = hostNow() + patience; hostNow() < deadline; sched_yield()) {
      if (!held_ && tryLock()) return true;
    }
    return false;
  }

  // Pairs with the acquire in tryLock().
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace tracecup::timing

#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.h"
#include "base/prefetch.h"

namespace tracecup::dispatch {

// One thread's source of correlation ids. They are unique and never 0, and follow the order of all
// threads' calls, except that calls less than 20 us apart may swap while threads call flat out.
//
// One shared counter would then cost each call more than all else does, so such a thread takes ids
// in blocks that soon expire. A thread that calls alone takes blocks too, and drops one as soon as
// another thread has taken an id.
class CorrelationIds {
 public:
  // `now` is set to the wall time if that had to be read, which spares a record a reading.
  uint32_t take(Nanoseconds& now) {
    const uint32_t id = isContended_ ? takeUnderContention(now = wallNow()) : takeAlone();
    if (id != last_ + 1) {
      isContended_ = true;
      callsAlone_ = 0;
    }
    last_ = id;
    return id != 0 ? id : take(now);
  }

 private:
  static constexpr uint32_t kBlockSize = 128;

  struct alignas(kCacheLine) Counter {
    std::atomic<uint32_t> value;
  };

  // Relaxed, both: calls that the program orders see each other's changes, and the rest need only
  // be unique.
  uint32_t takeAlone() {
    const bool isUnbroken = counter.value.load(std::memory_order_relaxed) == last_ + 1 + leftAlone_;
    if (leftAlone_ != 0 && isUnbroken) {
      --leftAlone_;
      return last_ + 1;
    }
    // So that fewer ids are dropped than are used.
    leftAlone_ = isUnbroken && ++callsAlone_ > kBlockSize ? kBlockSize - 1 : 0;
    const uint32_t id = counter.value.fetch_add(leftAlone_ + 1, std::memory_order_relaxed);
    if (id != last_ + 1) leftAlone_ = 0;
    return id;
  }
  [[gnu::noinline]] uint32_t takeUnderContention(Nanoseconds now);

  static inline constinit Counter counter{1};

  uint32_t last_ = 0;
  uint32_t callsAlone_ = 0;
  uint32_t leftAlone_ = 0;
  // Whether another thread has lately taken ids between two of ours.
  bool isContended_ = false;
  uint32_t leftInBlock_ = 0;
  uint32_t callsSince_ = 0;
  Nanoseconds since_ = 0;
};

}  // namespace tracecup::dispatch

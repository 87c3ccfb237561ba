#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.h"
#include "base/prefetch.h"

namespace tracecup::intercept {

// One thread's source of correlation ids. They are unique and never 0, and follow the order of all
// threads' calls, except that calls less than 20 us apart may swap while threads call flat out.
//
// One shared counter would then cost each call more than all else does, so such a thread takes ids
// in blocks that soon expire.
class CorrelationIds {
 public:
  uint32_t take() {
    // Relaxed: only uniqueness matters.
    const uint32_t id = isContended_ ? takeUnderContention()
                                     : counter.value.fetch_add(1, std::memory_order_relaxed);
    isContended_ |= id != last_ + 1;
    last_ = id;
    return id != 0 ? id : take();
  }

 private:
  struct alignas(kCacheLine) Counter {
    std::atomic<uint32_t> value;
  };

  [[gnu::noinline]] uint32_t takeUnderContention();

  static inline constinit Counter counter{1};

  uint32_t last_ = 0;
  // Whether another thread has lately taken ids between two of ours.
  bool isContended_ = false;
  uint32_t leftInBlock_ = 0;
  uint32_t callsSince_ = 0;
  Nanoseconds since_ = 0;
};

inline constinit thread_local CorrelationIds correlationIds;

}  // namespace tracecup::intercept

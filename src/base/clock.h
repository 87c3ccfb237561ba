#pragma once

#include <cstdint>
#include <ctime>

namespace tracecup {

using Nanoseconds = int64_t;

inline constexpr Nanoseconds kMicrosecond = 1'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;

// To the nearest. std::llround would make the library need libm.
inline int64_t rounded(double value) {
  return static_cast<int64_t>(value < 0 ? value - 0.5 : value + 0.5);
}

inline Nanoseconds readClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// The system's clocks at a third of their price: a traced launch reads them five times.
//
// A thread asks the system once in 100 us, and counts processor ticks in between. That is too short
// for an error in the ticks' rate to show, and a step of the wall clock is followed as soon.
class ThreadClock {
 public:
  static ThreadClock& ofThisThread() { return instance; }

  Nanoseconds host() {
    const uint64_t passed = readTicks() - anchor_.ticks;
    if (passed >= ticksUntilStale_) [[unlikely]] {
      return askSystem();
    }
    return anchor_.host + static_cast<Nanoseconds>(passed * tickLength_ >> kFractionBits);
  }

  Nanoseconds wall() {
    const Nanoseconds now = host();
    return now + wallOffset_;
  }

 private:
  static constexpr unsigned kFractionBits = 32;

  struct Reading {
    uint64_t ticks = 0;
    Nanoseconds host = 0;
  };

  static uint64_t readTicks() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks = 0;
    // Without the barrier, the counter may be read before the instructions in front of it.
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;  // A counter that stands still is never relied on.
#endif
  }

  [[gnu::noinline]] Nanoseconds askSystem();
  void measureTickLength(const Reading& now);

  static constinit thread_local ThreadClock instance;

  Reading anchor_;
  uint64_t ticksUntilStale_ = 0;
  uint64_t tickLength_ = 0;  // Fixed-point nanoseconds. 0 until it has been measured.
  Nanoseconds wallOffset_ = 0;
  Reading baseline_;
};

inline constinit thread_local ThreadClock ThreadClock::instance;

inline Nanoseconds wallNow() { return ThreadClock::ofThisThread().wall(); }

// The library's own timeline. It never steps, and it ticks at the rate of the wall clock.
inline Nanoseconds hostNow() { return ThreadClock::ofThisThread().host(); }

}  // namespace tracecup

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

inline Nanoseconds wallNow() { return readClock(CLOCK_REALTIME); }

// The library's own timeline. It never steps, and it ticks at the rate of the wall clock.
inline Nanoseconds hostNow() { return readClock(CLOCK_MONOTONIC); }

}  // namespace tracecup

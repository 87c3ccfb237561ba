#include "base/clock.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace tracecup {
namespace {

// How far `ours` ever lies outside two readings of the system's clock that surround it.
Nanoseconds largestError(Nanoseconds (*ours)(), clockid_t system) {
  Nanoseconds largest = 0;
  for (const Nanoseconds end = readClock(system) + 100 * kMillisecond; readClock(system) < end;) {
    const Nanoseconds before = readClock(system);
    const Nanoseconds time = ours();
    largest = std::max({largest, before - time, time - readClock(system)});
  }
  return largest;
}

TEST(Clock, FollowsTheSystemsClocks) {
  EXPECT_LT(largestError(hostNow, CLOCK_MONOTONIC), kMicrosecond);
  EXPECT_LT(largestError(wallNow, CLOCK_REALTIME), kMicrosecond);
}

TEST(Clock, HostTimeNeverStepsBack) {
  Nanoseconds last = hostNow();
  for (const Nanoseconds end = last + 100 * kMillisecond; last < end;) {
    const Nanoseconds next = hostNow();
    ASSERT_GE(next, last);
    last = next;
  }
}

}  // namespace
}  // namespace tracecup

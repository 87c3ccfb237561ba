#include "timing/estimation/clock_sync.h"

#include <gtest/gtest.h>

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kTick = 32;
constexpr Nanoseconds kOrigin = 1'000'000 * kSecond;

// It runs fast by 50 parts in a million.
Nanoseconds gpuTimeAt(Nanoseconds host) { return (kOrigin + host + host / 20'000) / kTick * kTick; }

Window addStamp(ClockSync& clock, Nanoseconds time, Nanoseconds before, Nanoseconds after) {
  return clock.add(gpuTimeAt(time), {time - before, time + after});
}

void expectToCover(const ClockSync& clock, Nanoseconds time, Nanoseconds largestError) {
  const Estimate offset = clock.offsetAt(time).value();
  EXPECT_NEAR(time + offset.best - gpuTimeAt(time), 0, offset.error() + kTick);
  EXPECT_LT(offset.error(), largestError);
}

TEST(ClockSync, KnowsNothingBeforeTheFirstStamp) { EXPECT_FALSE(ClockSync(kTick).offsetAt(0)); }

TEST(ClockSync, AStampThatWasWatchedPlacesOneThatWasNot) {
  ClockSync clock(kTick);
  addStamp(clock, kSecond, 200, 200);
  const Nanoseconds time = kSecond + kMillisecond;
  const Window written = addStamp(clock, time, 500 * kMicrosecond, 3 * kMillisecond);
  EXPECT_EQ(written.nearestTo(time), time);
  EXPECT_LT(written.width(), 2 * kMicrosecond);
}

TEST(ClockSync, TwoWideWindowsNarrowEachOther) {
  ClockSync clock(kTick);
  addStamp(clock, kSecond, 100, kMillisecond);
  addStamp(clock, kSecond + 2 * kMillisecond, kMillisecond, 100);
  expectToCover(clock, kSecond + 2 * kMillisecond, kMicrosecond);
}

TEST(ClockSync, DoubtGrowsWithTimeButLessOnceTheDriftIsKnown) {
  ClockSync clock(kTick);
  addStamp(clock, kSecond, 200, 200);
  expectToCover(clock, 2 * kSecond, 110 * kMicrosecond);
  addStamp(clock, 2 * kSecond, 200, 200);
  expectToCover(clock, 3 * kSecond, 25 * kMicrosecond);
}

TEST(ClockSync, AClockThatWasSetIsFollowedAndIsNoDrift) {
  ClockSync clock(kTick);
  addStamp(clock, kSecond, 200, 200);
  const Nanoseconds time = 2 * kSecond;
  clock.add(gpuTimeAt(time) + 60 * kSecond, {time - 200, time + 200});
  const Nanoseconds later = time + kMillisecond;
  EXPECT_NEAR(later + clock.offsetAt(later).value().best - gpuTimeAt(later), 60 * kSecond,
              kMicrosecond);
}

}  // namespace
}  // namespace tracecup::timing

#include <gtest/gtest.h>

#include <cstring>

#include "base/diagnostics.h"
#include "client/clock.h"

namespace tracecup::client {
namespace {

uint64_t ticks(Nanoseconds host) {
  return 7'000'000'000'000'000 + static_cast<uint64_t>(host) * 5 / 2;
}

TEST(ClockMap, FitsRateAndOffset) {
  ClockMap map(true);
  for (const Nanoseconds host : {kSecond, 2 * kSecond}) map.add({host, ticks(host)});
  EXPECT_EQ(map.convert(1'500'000'002), ticks(1'500'000'002));
  EXPECT_EQ(map.convertDuration(2000), 5000);
}

TEST(ClockMap, KeepsItsRateAcrossAStep) {
  constexpr uint64_t kStep = 3'000'000'000;
  ClockMap map(true);
  for (Nanoseconds host = 0; host <= 400 * kMillisecond; host += 20 * kMillisecond) {
    map.add({host, ticks(host) - (host > 200 * kMillisecond ? kStep : 0)});
  }
  EXPECT_EQ(map.convertDuration(2000), 5000);
  EXPECT_EQ(map.convert(100 * kMillisecond), ticks(100 * kMillisecond));
  EXPECT_EQ(map.convert(300 * kMillisecond), ticks(300 * kMillisecond) - kStep);
}

TEST(ClockMap, KeepsARateFromAShortBaselineAcrossAStep) {
  constexpr uint64_t kStep = 1'500'000'000'000;
  ClockMap map(true);
  for (const Nanoseconds host : {Nanoseconds{0}, kMillisecond}) map.add({host, ticks(host)});
  map.add({kSecond, ticks(kSecond) + kStep});
  EXPECT_EQ(map.convert(kSecond - kMillisecond), ticks(kSecond - kMillisecond) + kStep);
}

TEST(ClockMap, SaysWhenTheWallClockIsSet) {
  ClockMap map;
  for (const Nanoseconds host : {kSecond, 2 * kSecond})
    map.add({host, static_cast<uint64_t>(host)});
  EXPECT_FALSE(diagnosticAt(0));
  map.add({3 * kSecond, 9 * kSecond});
  EXPECT_TRUE(std::strstr(diagnosticAt(0).value().message, "clock was set"));
  EXPECT_EQ(map.convertDuration(2000), 2000);
}

TEST(ClockMap, GivesUpARateThatWasMeasuredAcrossAStep) {
  constexpr uint64_t kStep = 3'000'000'000;
  ClockMap map(true);
  map.add({0, ticks(0)});
  for (Nanoseconds host = kMillisecond; host < 50 * kMillisecond; host += 20 * kMillisecond)
    map.add({host, ticks(host) + kStep});
  EXPECT_EQ(map.convertDuration(2000), 5000);
}

}  // namespace
}  // namespace tracecup::client

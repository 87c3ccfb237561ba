#include "dispatch/correlation_id.h"

#include <gtest/gtest.h>

#include <chrono>
#include <set>
#include <thread>
#include <utility>

namespace tracecup::dispatch {
namespace {

Nanoseconds now = 0;

using namespace std::chrono_literals;

// Two sources stand for two threads, which take turns.
TEST(CorrelationIds, AreConsecutiveForCallsThatAreApart) {
  std::array<CorrelationIds, 2> threads;
  for (uint32_t expected = 1; expected < 100; ++expected) {
    EXPECT_EQ(threads[expected % 2].take(now), expected);
    std::this_thread::sleep_for(30us);
  }
}

TEST(CorrelationIds, StayInOrderWhenAThreadThatWasAloneIsInterrupted) {
  std::array<CorrelationIds, 2> threads;
  uint32_t last = 0;
  for (size_t turn = 0; turn < 20; ++turn) {
    for (size_t call = 0; call < 10'000 + turn; ++call) {
      const uint32_t id = threads[turn % 2].take(now);
      ASSERT_GT(id, std::exchange(last, id));
    }
    std::this_thread::sleep_for(30us);
  }
  EXPECT_LT(last, 2 * 20 * 10'000);
}

TEST(CorrelationIds, StayUniqueInBlocksAndInOrderAfterAPause) {
  constexpr size_t kCalls = 200'000;
  std::array<CorrelationIds, 2> threads;
  std::vector<uint32_t> ids(kCalls);
  for (size_t i = 0; i < kCalls; ++i) ids[i] = threads[i % 2].take(now);
  EXPECT_FALSE(std::is_sorted(ids.begin(), ids.end()));
  const std::set unique(ids.begin(), ids.end());
  EXPECT_EQ(unique.size(), kCalls);

  std::this_thread::sleep_for(1ms);
  for (CorrelationIds& thread : threads) EXPECT_GT(thread.take(now), *unique.rbegin());
}

}  // namespace
}  // namespace tracecup::dispatch

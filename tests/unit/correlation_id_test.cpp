#include "intercept/correlation_id.h"

#include <gtest/gtest.h>

#include <chrono>
#include <set>
#include <thread>

namespace tracecup::intercept {
namespace {

using namespace std::chrono_literals;

// Two sources stand for two threads, which take turns.
TEST(CorrelationIds, AreConsecutiveForCallsThatAreApart) {
  std::array<CorrelationIds, 2> threads;
  for (uint32_t expected = 1; expected < 100; ++expected) {
    EXPECT_EQ(threads[expected % 2].take(), expected);
    std::this_thread::sleep_for(30us);
  }
}

TEST(CorrelationIds, StayUniqueInBlocksAndInOrderAfterAPause) {
  constexpr size_t kCalls = 200'000;
  std::array<CorrelationIds, 2> threads;
  std::vector<uint32_t> ids(kCalls);
  for (size_t i = 0; i < kCalls; ++i) ids[i] = threads[i % 2].take();
  EXPECT_FALSE(std::is_sorted(ids.begin(), ids.end()));
  const std::set unique(ids.begin(), ids.end());
  EXPECT_EQ(unique.size(), kCalls);

  std::this_thread::sleep_for(1ms);
  for (CorrelationIds& thread : threads) EXPECT_GT(thread.take(), *unique.rbegin());
}

}  // namespace
}  // namespace tracecup::intercept

#include "timing/estimation/history.h"

#include <gtest/gtest.h>

#include <memory>

#include "timing/estimation/work.h"

namespace tracecup::timing {
namespace {

class Remembering : public testing::Test {
 protected:
  const uint64_t key = keyOf({0});
  std::unique_ptr<History> history = std::make_unique<History>();
};

TEST_F(Remembering, WorkThatEndedDuringANapIsNotNappedThroughAgain) {
  history->add(key, 900);
  history->addLimit(key, 2000);
  EXPECT_EQ(history->find(key).shortest, 900);
  history->addLimit(key, 300);
  EXPECT_LT(history->find(key).shortest, 300);
  EXPECT_EQ(history->find(key).mean, 900);
}

TEST_F(Remembering, KeepsTheMeanAndTheShortestOfEachKey) {
  for (const Nanoseconds duration : {300, 100, 500}) history->add(key, duration);
  history->add(0, 7);
  const Usual usual = history->find(key);
  EXPECT_EQ(usual.mean, 300);
  EXPECT_EQ(usual.shortest, 100);
  EXPECT_EQ(usual.samples, 3);
  EXPECT_FALSE(history->find(keyOf({1})));
  EXPECT_FALSE(history->find(0));
}

TEST_F(Remembering, TheMeanFollowsAChange) {
  for (int i = 0; i < 10'000; ++i) history->add(key, 10 * kMicrosecond);
  for (int i = 0; i < 200; ++i) history->add(key, 20 * kMicrosecond);
  EXPECT_NEAR(history->find(key).mean, 20 * kMicrosecond, 100);
}

TEST_F(Remembering, AFloodOfKeysThatComeOnceSparesOneThatComesOften) {
  history->add(key, 100);
  history->add(key, 100);
  constexpr uint64_t kKeys = 100'000;
  for (uint64_t i = 1; i <= kKeys; ++i) history->add(keyOf({i}), 999);
  EXPECT_EQ(history->find(key).mean, 100);
  EXPECT_EQ(history->find(keyOf({kKeys})).samples, 1);
}

TEST_F(Remembering, AKeyHasOnlyAFewChancesToBeMeasured) {
  int chances = 0;
  for (int i = 0; i < 1000; ++i) chances += history->takeChanceToMeasure(key) ? 1 : 0;
  EXPECT_GT(chances, 1);
  EXPECT_LT(chances, 20);
  EXPECT_TRUE(history->takeChanceToMeasure(keyOf({1})));
}

}  // namespace
}  // namespace tracecup::timing

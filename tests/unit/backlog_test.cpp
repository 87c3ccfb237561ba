#include "timing/backlog.h"

#include <gtest/gtest.h>

#include <deque>

namespace tracecup::timing {
namespace {

class Backlogs : public testing::Test {
 protected:
  // Returns how many of them found a long backlog.
  size_t launch(size_t count, size_t finishedAfterEach = 0) {
    size_t behind = 0;
    for (size_t i = 0; i < count; ++i) {
      behind += backlog_.isLong() ? 1 : 0;
      pairs_.emplace_back().end = StampPair::kAwaited;
      backlog_.add(&pairs_.back());
      finish(finishedAfterEach);
    }
    return behind;
  }

  void finish(size_t count = SIZE_MAX) {
    for (; count != 0 && finished_ < pairs_.size(); --count) pairs_[finished_++].release();
  }

 private:
  Backlog backlog_;
  std::deque<StampPair> pairs_;
  size_t finished_ = 0;
};

TEST_F(Backlogs, OneThatIsWaitedForCountsAgain) {
  for (int step = 0; step < 3; ++step) {
    EXPECT_EQ(launch(200), 200 - Backlog::kShallow);
    finish();
  }
}

TEST_F(Backlogs, OneThatDipsAndIsThenWaitedForCountsAgain) {
  launch(40);
  launch(20, 2);
  finish();
  EXPECT_EQ(launch(200), 200 - Backlog::kShallow);
}

TEST_F(Backlogs, OneThatTheGpuCatchesUpWithCountsOnlyWhenItKeepsGrowingDeep) {
  launch(200);
  launch(200, 3);
  EXPECT_EQ(launch(Backlog::kDeep), 0);
  EXPECT_EQ(launch(Backlog::kLaunchesToForget), Backlog::kLaunchesToForget);
  finish();
  EXPECT_EQ(launch(200), 200 - Backlog::kShallow);
}

}  // namespace
}  // namespace tracecup::timing

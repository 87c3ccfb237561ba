#include "timing/polling/poller.h"

#include <gtest/gtest.h>

namespace tracecup::timing {
namespace {

// The launching thread then watches a process's first kernel itself.
TEST(Poller, DoesNotCountAsWatchingBeforeItsFirstAnswer) {
  static const History kHistory;
  static auto* const kPoller = new Poller(kHistory);  // Its thread may outlive the test.
  int sightings = 0;
  for (const Nanoseconds end = hostNow() + 20 * kMillisecond; hostNow() < end;) {
    if (kPoller->isAsleep()) kPoller->wake();
    sightings += kPoller->isWatching(hostNow()) ? 1 : 0;
  }
  kPoller->stop();
  EXPECT_EQ(sightings, 0);
}

}  // namespace
}  // namespace tracecup::timing

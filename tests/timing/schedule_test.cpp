// Tracing does not change when work runs. tests/sim/tests/markers_test.cpp shows that a timing
// event or a stamp would, in each of these cases.
#include "support/graphs.h"
#include "traced.h"

namespace simulation {
namespace {

class Schedule : public Traced {
 protected:
  Schedule() { trace(); }

  // Nothing here ever ends, so this is the proof that it was traced.
  size_t unfinishedKernels() {
    EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    return inbox.delivered<Kernel>(kKernels).size();
  }

  void expectFanToRunAtOnce(int connections) {
    constexpr size_t kStreams = 40;
    simSetConnections(connections);
    const int64_t began = now();
    for (size_t i = 0; i < kStreams; ++i) {
      CUstream own = newStream();
      check(cuMemsetD8Async(device, 0, 1, own));
      spinOn(own, kLong);
    }
    EXPECT_LT(last().start, began + kLong);
    EXPECT_EQ(sim::operations().size(), 2 * kStreams);
    EXPECT_EQ(unfinishedKernels(), kStreams);
  }

  // How many entries of the launch queue 200 submissions take, on a stream that stands still.
  size_t entriesOf(const std::function<void()>& submit) {
    spinOn(stream, kLong);
    submit();  // A graph's first traced launch also takes its turn after the untraced ones.
    const size_t before = simUnfinishedEntries();
    for (int i = 0; i < 200; ++i) submit();
    return simUnfinishedEntries() - before;
  }
};

TEST_F(Schedule, StreamsThatShareEightQueuesRunAtOnce) { expectFanToRunAtOnce(8); }

TEST_F(Schedule, StreamsThatShareOneQueueRunAtOnce) { expectFanToRunAtOnce(1); }

TEST_F(Schedule, AKernelOrACopyTakesOneEntryOfTheLaunchQueue) {
  const auto submit = [&] {
    spinOn(stream, 1);
    check(cuMemcpyHtoDAsync(device, pinned, 64, stream));
    check(cuMemcpyDtoHAsync(pinned, device, 64, stream));
    check(cuMemsetD8Async(device, 0, 64, stream));
  };
  EXPECT_EQ(entriesOf(submit), 4 * 200);
  EXPECT_EQ(unfinishedKernels(), 202);
}

TEST_F(Schedule, AGraphWithTimedNodesTakesOneEntryOfTheLaunchQueue) {
  const support::Graph graph(*this);
  graph.spin(1, {graph.spin(1)});
  CUgraphExec executable = graph.instantiate();
  EXPECT_EQ(entriesOf([&] { check(cuGraphLaunch(executable, stream)); }), 200);
  EXPECT_EQ(unfinishedKernels(), 1 + 2 * 201);
}

TEST_F(Schedule, StampsTakeFewEntriesOfAQueueThatStandsStill) {
  spinOn(newStream(), kLong, kFull);
  EXPECT_LE(entriesOf([&] { spinOn(stream, 1); }), 200 + 16);
  EXPECT_GT(stampCount(), 0);
}

TEST_F(Schedule, ABackloggedStreamGetsNoLongerGaps) {
  spinOn(stream, kLong);
  for (int i = 0; i < 20; ++i) {
    const int64_t end = last().end;
    spinOn(stream, kBrief);
    EXPECT_EQ(last().start - end, sim::kStreamGap);
  }
  EXPECT_EQ(unfinishedKernels(), 21);
}

TEST_F(Schedule, ASmallUploadPassesALargeOne) {
  spinOn(stream, kLong);
  check(cuMemcpyHtoDAsync(device, pinned, kBytes, stream));
  const int64_t largeStart = last().start;
  CUstream other = newStream();
  spinOn(other, 1);
  check(cuMemcpyHtoDAsync(device, pinned, 4096, other));
  EXPECT_LT(last().end, largeStart);
  EXPECT_EQ(unfinishedKernels(), 2);
}

TEST_F(Schedule, KernelsThatLeaveRoomGetNoStamp) {
  spinOn(newStream(), kLong, {.blocks = 132, .threads = 256});
  spinOn(newStream(), kLong, {.blocks = 132, .threads = 256});
  spinOn(newStream(), kLong, kFull);
  EXPECT_EQ(stampCount(), 0);
  spinOn(newStream(), kLong);
  EXPECT_EQ(stampCount(), 1);
}

TEST_F(Schedule, AStreamThatFillsTheGpuAloneGetsNoStamp) {
  for (int i = 0; i < 20; ++i) spinOn(stream, kLong, kFull);
  EXPECT_EQ(stampCount(), 0);
  EXPECT_EQ(unfinishedKernels(), 20);
}

TEST_F(Schedule, DependentLaunchesKeepTheirOverlap) {
  check(launch(kernel("overlapping"), stream, {kLong, kLong / 2}));
  // More than get a stamp.
  for (int i = 0; i < 30; ++i) {
    const int64_t trigger = last().start + kLong / 2;
    check(launch(kernel("overlapping"), stream, {kLong, kLong / 2}, {.isProgrammatic = true}));
    EXPECT_LE(last().start, trigger + 2 * sim::kProgrammaticGap) << i;
  }
  EXPECT_EQ(unfinishedKernels(), 31);
}

TEST_F(Schedule, TracedAndUntracedLaunchesOfAGraphTakeTurnsAcrossStreams) {
  const support::Graph graph(*this);
  graph.spin(kLong);
  CUgraphExec executable = graph.instantiate();
  int64_t end = 0;
  for (const bool isTraced : {false, true, true, false, false, true, false}) {
    isTraced ? trace() : stopTracing();
    check(cuGraphLaunch(executable, newStream()));
    EXPECT_GE(last().start, end);
    end = last().end;
  }
  EXPECT_EQ(unfinishedKernels(), 3);
}

}  // namespace
}  // namespace simulation

// The tolerances leave room for the constants that are measured on GPUs.
#include "timing/estimation/estimate.h"

#include <gtest/gtest.h>

#include <deque>
#include <utility>
#include <vector>

#include "timing/polling/operation.h"

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kUs = kMicrosecond;
constexpr Nanoseconds kTolerance = 2 * kUs;

Window closeTo(Nanoseconds time) { return {time - 100, time + 100}; }
Usual usually(Nanoseconds duration) { return {duration, duration, 10}; }

// One stream.
class Estimating : public testing::Test {
 protected:
  Operation& add(Nanoseconds called, Window end, Usual usual = {}) {
    Operation& operation = operations_.emplace_back();
    operation.submitted = {.work = {.kind = WorkKind::kKernel, .key = 1},
                           .callStart = called - 3 * kUs,
                           .callReturn = called};
    operation.seen = {.start = {called}, .end = end};
    steps_.push_back({&operation.submitted, &operation.seen, usual});
    return operation;
  }

  void noteWaitForLast(Nanoseconds likelyEnd) { steps_.back().likelyEnd = likelyEnd; }

  // Of those added since the last time.
  std::vector<Interval> settle() {
    estimate(steps_, previous_, {});
    previous_ = steps_.back().timing;
    std::vector<Interval> intervals;
    for (const Step& step : std::exchange(steps_, {})) intervals.push_back(step.timing.interval());
    return intervals;
  }

 private:
  std::deque<Operation> operations_;
  std::vector<Step> steps_;
  Timing previous_;
};

TEST_F(Estimating, AStartFollowsTheCallOrThePreviousEnd) {
  add(100 * kUs, closeTo(200 * kUs));
  const Interval first = settle()[0];
  EXPECT_NEAR(first.start, 103 * kUs, kTolerance);
  EXPECT_NEAR(first.end, 200 * kUs, kTolerance);
  EXPECT_EQ(first.doubt, Doubt::kNone);

  add(110 * kUs, closeTo(250 * kUs));
  const Interval second = settle()[0];
  EXPECT_GT(second.start, first.end);
  EXPECT_LT(second.start, first.end + kTolerance);
  EXPECT_EQ(second.doubt, Doubt::kNone);
}

TEST_F(Estimating, ASignalThatComesLateMovesTheStart) {
  for (const StartSignal signal : {StartSignal::kHandover, StartSignal::kCloseStamp}) {
    const Nanoseconds base = static_cast<Nanoseconds>(signal) * kSecond;
    Operation& operation = add(base, closeTo(base + 1011 * kUs));
    operation.submitted.signal = signal;
    operation.seen.start = closeTo(base + 1000 * kUs);
    const Interval interval = settle()[0];
    EXPECT_NEAR(interval.duration(), 11 * kUs, kTolerance);
    EXPECT_EQ(interval.doubt, Doubt::kNone);
  }
}

TEST_F(Estimating, AStampThatSeemsToFollowItsKernelsEndLeavesTheRecordMarked) {
  Operation& operation = add(100 * kUs, closeTo(300 * kUs));
  operation.submitted.signal = StartSignal::kCloseStamp;
  operation.seen.start = closeTo(400 * kUs);
  const Interval interval = settle()[0];
  EXPECT_NE(interval.doubt, Doubt::kNone);
  EXPECT_LE(interval.start - interval.error, 103 * kUs);
}

TEST_F(Estimating, AnInterruptedCallMayHaveSubmittedAtOnce) {
  add(100 * kUs, closeTo(300 * kUs), usually(200 * kUs)).submitted.callStart = 50 * kUs;
  const Interval interval = settle()[0];
  EXPECT_LE(interval.start - interval.error, 52 * kUs);
}

TEST_F(Estimating, AWaitBehindAMarkerIsNotRunTime) {
  add(100 * kUs, closeTo(1000 * kUs)).submitted.work = {};
  settle();
  add(105 * kUs, closeTo(1020 * kUs));
  EXPECT_NEAR(settle()[0].duration(), 19 * kUs, kTolerance);
}

TEST_F(Estimating, ALikelyWaitForRoomIsTakenOutAndStaysInTheBound) {
  Operation& operation = add(100 * kUs, closeTo(1011 * kUs));
  operation.seen.heldUntil = 1000 * kUs;
  operation.seen.wasLikelyHeld = true;
  const Interval interval = settle()[0];
  EXPECT_NEAR(interval.duration(), 11 * kUs, kTolerance);
  EXPECT_EQ(interval.doubt, Doubt::kCrowded);
  EXPECT_LE(interval.start - interval.error, 103 * kUs);
}

TEST_F(Estimating, AnEndThatWasMissedGoesByTheUsualAndIsBoundedByItsWindow) {
  add(100 * kUs, {110 * kUs, 5000 * kUs}, usually(40 * kUs));
  const Interval interval = settle()[0];
  EXPECT_NEAR(interval.duration(), 40 * kUs, kTolerance);
  EXPECT_EQ(interval.doubt, Doubt::kUnwatched);
  EXPECT_GE(interval.end + interval.error, 5000 * kUs);
}

TEST_F(Estimating, ABlindSpellIsSharedInProportionAndEndsWhereItWasSeenTo) {
  const Window blind{110 * kUs, 1703 * kUs};
  add(100 * kUs, blind, usually(100 * kUs));
  add(104 * kUs, blind, usually(300 * kUs));
  add(108 * kUs, closeTo(1703 * kUs), usually(400 * kUs));
  const std::vector<Interval> run = settle();
  EXPECT_NEAR(run[0].duration(), 200 * kUs, kTolerance);
  EXPECT_NEAR(run[1].duration(), 600 * kUs, kTolerance);
  EXPECT_NEAR(run[2].duration(), 800 * kUs, 2 * kTolerance);
  EXPECT_LE(run[0].end, run[1].start);
  for (const Interval& interval : run) EXPECT_EQ(interval.doubt, Doubt::kUnwatched);
}

TEST_F(Estimating, TimeThatIsLeftOverGoesToAnUnknownKernel) {
  add(100 * kUs, {110 * kUs, 1103 * kUs});
  add(104 * kUs, closeTo(1103 * kUs), usually(100 * kUs));
  const std::vector<Interval> run = settle();
  EXPECT_NEAR(run[0].duration(), 900 * kUs, 2 * kTolerance);
  EXPECT_NEAR(run[1].duration(), 100 * kUs, kTolerance);
}

TEST_F(Estimating, UnknownKernelsFillTheTimeUpToEachWaitsReturn) {
  for (const Nanoseconds base : {100 * kUs, 5000 * kUs}) {
    const Window blind{base + 10 * kUs, base + 4005 * kUs};
    add(base, blind);
    add(base + 4 * kUs, blind, usually(100 * kUs));
    noteWaitForLast(base + 4003 * kUs);
  }
  const std::vector<Interval> run = settle();
  for (const size_t first : {0, 2}) {
    EXPECT_NEAR(run[first].duration(), 3900 * kUs, kTolerance);
    EXPECT_NEAR(run[first + 1].duration(), 100 * kUs, kTolerance);
    EXPECT_EQ(run[first].doubt, Doubt::kUnwatched);
    EXPECT_GT(run[first].error, 3800 * kUs);
  }
}

TEST_F(Estimating, AGuessDoesNotShrinkWithTheWorkThatCameAfterItsWindow) {
  const auto firstOf = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const Nanoseconds called = count * kSecond + 2000 * kUs * i;
      add(called, {called + 10 * kUs, called + 1000 * kUs});
    }
    return settle()[0].duration();
  };
  const Nanoseconds ofTwo = firstOf(2);
  EXPECT_EQ(firstOf(100), ofTwo);
}

TEST_F(Estimating, AnEstimateLeavesRoomForTheWorkBehindIt) {
  for (const Nanoseconds base : {100 * kUs, 5000 * kUs}) {
    for (int i = 0; i < 4; ++i)
      add(base + 4 * kUs * i, {base + 20 * kUs, base + 500 * kUs}, usually(600 * kUs));
  }
  const std::vector<Interval> run = settle();
  for (size_t i = 1; i < run.size(); ++i) EXPECT_LE(run[i - 1].end, run[i].start) << i;
  EXPECT_LE(run[3].end, 600 * kUs);
}

TEST_F(Estimating, AWaitsReturnDoesNotStretchAKnownKernel) {
  add(100 * kUs, {110 * kUs, 5000 * kUs}, usually(40 * kUs));
  noteWaitForLast(4998 * kUs);
  EXPECT_NEAR(settle()[0].duration(), 40 * kUs, kTolerance);
}

TEST_F(Estimating, ADependentLaunchWithoutAStampMayHaveStartedWithItsPredecessor) {
  add(100 * kUs, closeTo(500 * kUs));
  settle();
  add(104 * kUs, closeTo(600 * kUs)).submitted.work.overlaps = true;
  const Interval interval = settle()[0];
  EXPECT_EQ(interval.doubt, Doubt::kOverlap);
  EXPECT_LE(interval.start - interval.error, 107 * kUs);
}

TEST_F(Estimating, AnEndBeforeThePredictedStartStillGivesAnIntervalAfterTheCall) {
  add(100 * kUs, closeTo(100 * kUs));
  const Interval interval = settle()[0];
  EXPECT_GE(interval.start, 97 * kUs);
  EXPECT_GT(interval.duration(), 0);
}

}  // namespace
}  // namespace tracecup::timing

// The times of work that nothing holds up.
#include <algorithm>

#include "traced.h"

namespace simulation {
namespace {

class Timing : public Traced {
 protected:
  Timing() { trace(); }

  static int64_t medianError(const Round& round) {
    std::vector<int64_t> errors;
    for (const Timed& timed : round) errors.push_back(timed.duration() - timed.trueDuration());
    std::ranges::sort(errors);
    return errors.at(errors.size() / 2);
  }

  static bool isExact(const Round& round) {
    return std::abs(medianError(round)) < 2 * kMicrosecond &&
           2 * std::ranges::count_if(round, &Timed::isClose) > round.size();
  }

  void spinBehindBacklog() const {
    spinOn(stream, kWait);
    for (int i = 0; i < 20; ++i) spinOn(stream, kBrief);
  }

  void launchDependents() const {
    spinOn(stream, kWait);
    check(launch(kernel("overlapping"), stream, {4 * kBrief, 3 * kBrief}));
    check(
        launch(kernel("overlapping"), stream, {4 * kBrief, 3 * kBrief}, {.isProgrammatic = true}));
  }
};

TEST_F(Timing, DurationIsSpanPlusDispatchOnABusyStream) {
  expectRounds([&] { spinBehindBacklog(); }, isExact);
}

TEST_F(Timing, DurationIsSpanPlusDispatchOnAnIdleStream) {
  const auto submit = [&] {
    for (int i = 0; i < 20; ++i) {
      spinOn(stream, kBrief);
      check(cuStreamSynchronize(stream));
    }
  };
  expectRounds(submit, isExact);
}

TEST_F(Timing, KernelsAndMemsetsInTurn) {
  const auto submit = [&] {
    spinOn(stream, kWait);
    for (int i = 0; i < 10; ++i) {
      check(cuMemsetD8Async(device, 0, 1, stream));
      spinOn(stream, kBrief);
    }
  };
  expectRounds(submit, isExact);
}

TEST_F(Timing, KeepsFullResolutionAnHourLater) {
  spinBehindBacklog();
  takeRound();
  simAdvanceGpuClock(kEndless);
  expectRounds([&] { spinBehindBacklog(); }, isExact);
}

TEST_F(Timing, ADriverThatRefusesLaunchCompletionEventsIsAskedOnce) {
  simRefuseLaunchCompletion(true);
  const uint64_t before = simCallCount("cuLaunchKernelEx");
  spinBehindBacklog();
  EXPECT_EQ(simCallCount("cuLaunchKernelEx") - before, 21 + 1);
  EXPECT_EQ(takeRound().size(), 21);
  expectRounds([&] { spinBehindBacklog(); }, isExact);
  EXPECT_EQ(diagnosticCount("cuLaunchKernelEx"), 0);
}

TEST_F(Timing, ALaunchThatFailsIsNotTakenForThatRefusal) {
  EXPECT_EQ(launch(spinKernel, stream, {}, {.threads = 4096}), CUDA_ERROR_INVALID_VALUE);
  // Only a launch-completion event shows this wait.
  const auto submit = [&] {
    letOtherProcessRun();
    spinOn(stream, kBrief);
  };
  expectRounds(submit, [](const Round& round) { return round[0].isClose(); });
}

TEST_F(Timing, ADependentLaunchShowsItsOverlap) {
  expectRounds([&] { launchDependents(); },
               [](const Round& round) {
                 return round[2].isClose() && round[2].start < round[1].end - kBrief / 2;
               });
}

TEST_F(Timing, AnOverlapThatNoStampShowsIsMarked) {
  // Each stamp comes first, and fails.
  const auto submit = [&] {
    spinOn(stream, kWait);
    check(launch(kernel("overlapping"), stream, {4 * kBrief, 3 * kBrief}));
    simFail("cuLaunchKernelEx", CUDA_ERROR_OUT_OF_MEMORY, 1);
    check(
        launch(kernel("overlapping"), stream, {4 * kBrief, 3 * kBrief}, {.isProgrammatic = true}));
  };
  expectRounds(submit, [&](const Round& round) {
    return stamps == 0 && round[2].truth.start < round[1].truth.end &&
           round[2].bound.doubt == TRACECUP_DOUBT_OVERLAP;
  });
}

TEST_F(Timing, AFailedEventCostsOnlyThatKernelsTimes) {
  simFail("cuEventRecord", CUDA_ERROR_OUT_OF_MEMORY, 1000);
  spinOn(stream, 0);
  simFail("cuEventRecord", CUDA_SUCCESS, 0);
  spinOn(stream, 0);
  const auto kernels = inbox.kernels();
  EXPECT_EQ(kernels.at(0).end, 0);
  EXPECT_TRUE(isTimed(kernels.at(1)));
  EXPECT_EQ(diagnosticCount("(CUDA_ERROR_OUT_OF_MEMORY); it is recorded without times"), 1);
}

TEST_F(Timing, FollowsAClientClockInAnyUnit) {
  ASSERT_OK(cuptiActivityRegisterTimestampCallback(
      [] { return static_cast<uint64_t>(now()) * 3 + 777; }));
  uint64_t before = 0;
  ASSERT_OK(cuptiGetTimestamp(&before));
  spinOn(stream, 10 * kWait);
  const Kernel kernel = inbox.kernels().at(0);
  TracecupErrorBound bound{};
  ASSERT_OK(tracecupGetErrorBound(&kernel, &bound));
  EXPECT_LT(before, kernel.start);
  EXPECT_LT(kernel.end, timestamp() + 3 * bound.nanoseconds);
  EXPECT_NEAR(kernel.end - kernel.start, 3 * 10 * kWait, 3 * bound.nanoseconds + kBrief);
}

}  // namespace
}  // namespace simulation

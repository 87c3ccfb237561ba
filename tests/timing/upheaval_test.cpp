// Work is in flight, with stamps, while its stream, its context or the profile goes.
#include <algorithm>

#include "cores.h"
#include "traced.h"

namespace simulation {
namespace {

class Upheaval : public Traced {
 protected:
  Upheaval() { trace(); }

  // The second has a stamp.
  static void crowd(CUfunction function, CUstream filling, CUstream waiting, int64_t nanoseconds) {
    check(launch(function, filling, {0, nanoseconds}, kFull));
    check(launch(function, waiting, {0, 0}));
  }
};

TEST_F(Upheaval, StreamsAreDestroyedBeforeTheirWorkStarts) {
  const auto submit = [&] {
    const std::array streams{newStream(), newStream()};
    crowd(spinKernel, streams[0], streams[1], kWait);
    for (CUstream each : streams) check(cuStreamDestroy(each));
  };
  expectRounds(submit, [&](const Round& round) {
    return round[1].truth.start > submitted && round[1].isClose();
  });
}

TEST_F(Upheaval, ContextsComeAndGoWhileAnotherThreadLaunches) {
  constexpr size_t kContexts = 10;
  std::atomic<size_t> launched = 0;
  {
    const Crowd launcher(1, [&](size_t /*index*/) {
      spinOn(stream, kBrief, kFull);
      check(cuStreamSynchronize(stream));
      ++launched;
    });
    for (size_t i = 0; i < kContexts; ++i) {
      CUcontext own = nullptr;
      CUmodule ownModule = nullptr;
      CUfunction function = nullptr;
      check(cuCtxCreate(&own, nullptr, 0, 0));
      check(cuModuleLoadData(&ownModule, tracecup::demo::kKernels));
      check(cuModuleGetFunction(&function, ownModule, "spin"));
      crowd(function, newStream(), newStream(), kWait);
      check(cuCtxDestroy(own));
    }
  }
  const auto kernels = inbox.kernels();
  EXPECT_EQ(std::ranges::count_if(kernels, isTimed), launched + 2 * kContexts);
  EXPECT_GT(stampCount(), 0);
}

TEST_F(Upheaval, AFaultEndsTheWaitForStampsThatNeverCome) {
  crowd(spinKernel, newStream(), stream, kLong);
  ASSERT_EQ(stampCount(), 1);
  launch(incrementKernel, newStream(), {0, 1});
  ASSERT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  const auto kernels = inbox.flushed<Kernel>(kKernels);
  EXPECT_EQ(kernels.size(), 3);
  EXPECT_EQ(std::ranges::count_if(kernels, isTimed), 0);
  EXPECT_EQ(diagnosticCount("(CUDA_ERROR_ILLEGAL_ADDRESS); it is recorded without times"), 3);
}

TEST_F(Upheaval, TracingIsSwitchedWhileThreadsCrowdTheGpu) {
  const std::array streams{newStream(), newStream(), stream};
  {
    const Crowd launchers(streams.size(), [&](size_t index) {
      crowd(spinKernel, streams.at(index), streams.at((index + 1) % streams.size()), kBrief);
      check(cuStreamSynchronize(streams.at(index)));
    });
    for (int i = 0; i < 100; ++i) {
      stopTracing();
      if (i % 10 == 0) cuptiActivityFlushAll(0);
      trace();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  const auto kernels = inbox.kernels();
  EXPECT_FALSE(kernels.empty());
  EXPECT_TRUE(std::ranges::all_of(kernels, isTimed));

  // No load is left behind, which would make an empty GPU look crowded.
  const int64_t deadline = deadlineFromNow();
  do {
    ASSERT_LT(now(), deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    simLogOperations(true);
    spinOn(newStream(), 0);
  } while (stampCount() != 0);
}

// The poller stays up for 200 us after the last end.
TEST_F(Upheaval, WorkThatComesAsThePollerFallsAsleepIsNotLost) {
  constexpr int64_t kLaunches = 2000;
  for (int64_t i = 0; i < kLaunches; ++i) {
    spinOn(stream, 0);
    check(cuStreamSynchronize(stream));
    for (const int64_t until = now() + 180 * kMicrosecond + i % 100 * 300; now() < until;) {
    }
  }
  EXPECT_EQ(std::ranges::count_if(inbox.kernels(), isTimed), kLaunches);
}

TEST_F(Upheaval, ThreadsThatShareAStreamGetTheirOwnTimes) {
  const auto submit = [&] {
    spinOn(stream, 2 * kWait, {.threads = 2});
    onThreads(4, [&](size_t /*index*/) {
      for (int i = 0; i < 10; ++i) spinOn(stream, kBrief);
    });
  };
  const int64_t deadline = deadlineFromNow();
  for (size_t measured = 0; measured < 100 && !HasFailure();) {
    ASSERT_LT(now(), deadline);
    submit();
    // The calls' ids need not be in the order of the stream, so only durations can be compared.
    const Round round = takeRound();
    keepPollerApart();
    const auto isWrong = [](const Timed& timed) {
      return std::abs(timed.duration() - timed.trueDuration()) >
             timed.bound.nanoseconds + timed.lateness;
    };
    EXPECT_LE(std::ranges::count_if(round, isWrong), 1) << testing::PrintToString(round);
    measured += round.size() - std::ranges::count_if(round, &Timed::isMarked);
  }
}

}  // namespace
}  // namespace simulation

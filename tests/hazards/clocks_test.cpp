// Times after a long pause, under load, and across a step of the clock.
#include <algorithm>
#include <chrono>

#include "hazards.h"

namespace {

std::atomic<int64_t> clockOffset = 0;

// Three ticks to a nanosecond.
uint64_t clientTicks() {
  return 3 * (std::chrono::steady_clock::now().time_since_epoch().count() + clockOffset);
}

// Launches tiny kernels, and notes the time before each launch and after its synchronise.
class Windows {
 public:
  explicit Windows(CUpti_TimestampCallbackFunc clock = clientTicks) {
    EXPECT_OK(cuptiActivityRegisterTimestampCallback(clock));
    Inbox::enable({kKernels});
  }

  void launch(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const uint64_t before = clientTicks();
      ASSERT_OK(gpu_.spin(2 * kMicrosecond));
      ASSERT_OK(cuStreamSynchronize(gpu_.stream));
      windows_.emplace_back(before, clientTicks());
    }
  }

  // The kernel next to a step may get the time of either side.
  void stepClock(int64_t nanoseconds) {
    ASSERT_OK(cuptiActivityFlushAll(0));
    clockOffset += nanoseconds;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    launch(1);
    windows_.back() = {0, INT64_MAX};
    ASSERT_OK(cuptiActivityFlushAll(0));
  }

  void expectEachKernelInItsOwn() {
    // The two clocks are synchronised by watching an event, which a busy machine does less exactly.
    constexpr int64_t kLatestTicks = 3 * (50 * kMicrosecond);
    const auto kernels = inbox_.kernels();
    ASSERT_EQ(kernels.size(), windows_.size());
    int64_t latest = INT64_MIN;
    size_t late = 0;
    for (size_t i = 0; i < kernels.size(); ++i) {
      ASSERT_TRUE(isTimed(kernels[i])) << i;
      ASSERT_LE(windows_[i].first, kernels[i].start) << i;
      latest = std::max(latest, static_cast<int64_t>(kernels[i].end - windows_[i].second));
      late += kernels[i].end > windows_[i].second ? 1 : 0;
    }
    std::printf("%zu of %zu kernels end after their synchronise; the latest end is at %+ld ns\n",
                late, kernels.size(), latest / 3);
    EXPECT_LT(latest, kLatestTicks);
  }

 private:
  support::Workspace gpu_;
  Inbox inbox_;
  std::vector<std::pair<uint64_t, uint64_t>> windows_;
};

TEST(AnyDriver, KernelsAfterALongPauseHaveValidTimes) {
  Windows windows;
  windows.launch(50);
  // Long enough for the worker to sleep, and for every sample of the clocks to be stale.
  std::this_thread::sleep_for(std::chrono::nanoseconds(sizeFor(kSecond, 15 * kSecond)));
  if (isSimulated()) {
    ASSERT_OK(cuptiActivityFlushAll(0));
    simAdvanceGpuClock(600 * kSecond);
    clockOffset += 600 * kSecond;
  }
  windows.launch(50);
  windows.expectEachKernelInItsOwn();
}

thread_local bool isLaunching = false;

// Outside a launch it returns long after reading the time, so times converted to it come out early.
uint64_t slowClientTicks() {
  const uint64_t ticks = clientTicks();
  if (!isLaunching) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return ticks;
}

TEST(AnyDriver, NoKernelStartsBeforeItsLaunchOnAClockThatIsSlowToRead) {
  Windows windows(slowClientTicks);
  isLaunching = true;
  windows.launch(20);
  isLaunching = false;
  windows.expectEachKernelInItsOwn();
}

TEST(AnyDriver, TinyKernelsUnderLoadStayInTheirWindowsAcrossClockSteps) {
  Windows windows;
  const Crowd load(sizeFor(2, std::thread::hardware_concurrency()), [](size_t /*index*/) {
    for (const uint64_t until = clientTicks() + 3 * kMillisecond; clientTicks() < until;) {
    }
  });
  const std::chrono::nanoseconds phase(sizeFor(300 * kMillisecond, 3 * kSecond));
  for (const int64_t step : {5000, -3000, 0}) {
    for (const auto end = std::chrono::steady_clock::now() + phase;
         std::chrono::steady_clock::now() < end;)
      windows.launch(50);
    if (step != 0) windows.stepClock(step * int64_t{kMillisecond});
  }
  windows.expectEachKernelInItsOwn();
  EXPECT_GE(diagnosticCount("clock was set"), 2);
}

}  // namespace

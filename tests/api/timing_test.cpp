// Kernels are queued behind a long one wherever a duration is checked, so that the speed of the
// machine that runs the test does not enter into it.
#include <algorithm>
#include <chrono>
#include <thread>

#include "fixture.h"

extern "C" CUptiResult cuptiActivityEnableRawTimestamps(uint8_t mode);

namespace {

// The simulated GPU's clock drifts, and is tied to the host's anew as the test runs.
constexpr double kTolerance = 1000;

double durationOf(const Kernel& kernel) { return static_cast<double>(kernel.end - kernel.start); }

double medianDuration(std::vector<Kernel> kernels) {
  std::sort(kernels.begin(), kernels.end(),
            [](const Kernel& a, const Kernel& b) { return durationOf(a) < durationOf(b); });
  return durationOf(kernels.at(kernels.size() / 2));
}

class Timing : public testing::Test {
 protected:
  Timing() { Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}); }

  void spinBehindBacklog(size_t count) {
    EXPECT_OK(gpu.spin(kBacklog));
    for (size_t i = 0; i < count; ++i) EXPECT_OK(gpu.spin(kSpan));
  }

  // Past the first few, each kernel lies between a memset's event and its own following stamp.
  void spinBetweenMemsets() {
    Inbox::enable({CUPTI_ACTIVITY_KIND_MEMSET});
    ASSERT_OK(gpu.spin(4 * kBacklog));
    for (int i = 0; i < 200; ++i) {
      ASSERT_OK(cuMemsetD8Async(gpu.device, 0, 1, gpu.stream));
      ASSERT_OK(gpu.spin(kSpan));
    }
  }

  // The last kernel waited for a long time, which must not count as its own.
  void expectLastKernelShort() {
    const auto kernels = inbox.kernels();
    ASSERT_FALSE(kernels.empty());
    EXPECT_NEAR(durationOf(kernels.back()), kSpan + sim::kDispatch, kTolerance);
  }

  support::Workspace gpu;
  Inbox inbox;
};

TEST_F(Timing, DurationIsSpanPlusDispatchOnABusyStream) {
  spinBehindBacklog(50);
  EXPECT_NEAR(medianDuration(inbox.kernels()), kSpan + sim::kDispatch, 100);
}

TEST_F(Timing, AStampAndAnEventAgreeOnWhenWorkEnds) {
  spinBetweenMemsets();
  EXPECT_NEAR(medianDuration(inbox.kernels()), kSpan + sim::kDispatch, 700);
}

TEST_F(Timing, AStampAndAnEventAgreeWhenTracingBeginsOnABusyGpu) {
  // Long enough for the tie between them to be renewed.
  std::this_thread::sleep_for(std::chrono::milliseconds(600));
  simDelayUrgentEvents(16 * kMicrosecond);
  spinBetweenMemsets();
  EXPECT_NEAR(medianDuration(inbox.kernels()), kSpan + sim::kDispatch, 700);
}

TEST_F(Timing, FollowsGapsThatGrowAfterCalibration) {
  simLengthenGaps(300);
  spinBehindBacklog(500);
  EXPECT_NEAR(medianDuration(inbox.kernels()), kSpan + sim::kDispatch, 100);

  for (int i = 0; i < 2000; ++i) {
    ASSERT_OK(gpu.spin(kSpan));
    ASSERT_OK(cuStreamSynchronize(gpu.stream));
  }
  EXPECT_NEAR(medianDuration(inbox.kernels()), kSpan + sim::kDispatch, 100);
}

TEST_F(Timing, KernelsOnAnIdleStreamLieBetweenLaunchAndSynchronise) {
  std::vector<std::pair<uint64_t, uint64_t>> windows;
  for (int i = 0; i < 101; ++i) {
    const uint64_t before = timestamp();
    ASSERT_OK(gpu.spin(100 * kMicrosecond));
    ASSERT_OK(cuStreamSynchronize(gpu.stream));
    windows.emplace_back(before, timestamp());
  }
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), windows.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    EXPECT_LT(windows[i].first, kernels[i].start);
    EXPECT_LT(kernels[i].end, windows[i].second + 50 * kMicrosecond);
  }
  EXPECT_NEAR(medianDuration(kernels), 100 * kMicrosecond, 10 * kMicrosecond);
}

TEST_F(Timing, AWaitForAnEventIsNotRunTime) {
  CUstream other = nullptr;
  CUevent event = nullptr;
  ASSERT_OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  ASSERT_OK(cuEventCreate(&event, 0));
  ASSERT_OK(gpu.spin(kBacklog, other));
  ASSERT_OK(cuEventRecord(event, other));
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuStreamWaitEvent(gpu.stream, event, 0));
  ASSERT_OK(gpu.spin(kSpan));
  expectLastKernelShort();
}

TEST_F(Timing, AWaitForTheLegacyStreamIsNotRunTime) {
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(gpu.spin(kBacklog, nullptr));
  ASSERT_OK(gpu.spin(kSpan));
  expectLastKernelShort();
}

TEST_F(Timing, TheLegacyStreamsWaitForOthersIsNotRunTime) {
  ASSERT_OK(gpu.spin(0, nullptr));
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(gpu.spin(kSpan, nullptr));
  expectLastKernelShort();
}

TEST_F(Timing, AnUntracedCopyIsNotRunTime) {
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(cuMemcpyHtoDAsync(gpu.device, gpu.pinned, gpu.kBytes, gpu.stream));
  ASSERT_OK(gpu.spin(kSpan));
  expectLastKernelShort();
}

TEST_F(Timing, WorkQueuedWhileTracingWasOffIsNotRunTime) {
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  ASSERT_OK(gpu.spin(kSpan));
  expectLastKernelShort();
}

TEST_F(Timing, ThreadsThatShareAStreamGetTheirOwnTimes) {
  ASSERT_OK(gpu.spin(4 * kBacklog));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 100; ++i) EXPECT_OK(gpu.spin(kSpan));
    });
  }
  for (std::thread& thread : threads) thread.join();
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 401);
  const auto wrong = std::count_if(kernels.begin() + 1, kernels.end(), [](const Kernel& kernel) {
    return std::abs(durationOf(kernel) - kSpan - sim::kDispatch) > 2 * kTolerance;
  });
  EXPECT_LE(wrong, diagnosticCount("may be off by several microseconds"));
  EXPECT_NEAR(medianDuration(kernels), kSpan + sim::kDispatch, kTolerance);
}

TEST_F(Timing, FollowsAClientClockInAnyUnit) {
  ASSERT_OK(cuptiActivityRegisterTimestampCallback([] {
    return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()) * 3 +
           777;
  }));
  const uint64_t before = timestamp();
  spinBehindBacklog(20);
  const auto kernels = inbox.kernels();
  EXPECT_LT(before, kernels.front().start);
  EXPECT_LT(kernels.back().end, timestamp());
  EXPECT_NEAR(medianDuration(kernels), 3 * (kSpan + sim::kDispatch), 300);
}

TEST_F(Timing, KeepsFullResolutionAnHourLater) {
  spinBehindBacklog(1);
  ASSERT_EQ(inbox.kernels().size(), 2);
  simAdvanceGpuClock(kEndless);
  spinBehindBacklog(20);
  const auto kernels = inbox.kernels();
  EXPECT_NEAR(medianDuration(kernels), kSpan + sim::kDispatch, 100);
  EXPECT_LT(kernels.back().end, timestamp());
}

TEST_F(Timing, AFailedMarkerCostsOnlyThatKernelsTimes) {
  ASSERT_OK(gpu.spin(0));
  ASSERT_EQ(inbox.kernels().size(), 1);
  simFail("cuEventRecord", CUDA_ERROR_OUT_OF_MEMORY, 1000);
  ASSERT_OK(gpu.spin(0));
  simFail("cuEventRecord", CUDA_SUCCESS, 0);
  spinBehindBacklog(1);
  expectLastKernelShort();
  EXPECT_EQ(inbox.kernels().at(1).end, 0);
  EXPECT_GE(diagnosticCount("could not be recorded (CUDA_ERROR_OUT_OF_MEMORY)"), 1);
}

TEST_F(Timing, EventsAreReused) {
  for (int round = 0; round < 50; ++round) {
    for (int i = 0; i < 100; ++i) ASSERT_OK(gpu.spin(0));
    ASSERT_OK(cuCtxSynchronize());
    ASSERT_OK(cuptiActivityFlushAll(0));
  }
  EXPECT_LT(simEventCount(), 2000);
}

TEST(RawTimestamps, TheFirstIsOnTheGpusClockThoughOtherProcessesHoldTheGpu) {
  const Setting timer("TRACECUP_TIMER", "event");
  const support::Workspace gpu;
  Inbox inbox;
  ASSERT_OK(cuptiActivityEnableRawTimestamps(1));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  simDelayUrgentEvents(8 * kMillisecond);
  const uint64_t before = simGlobalTimer();
  ASSERT_OK(gpu.spin(kSpan));
  const Kernel kernel = inbox.kernels().at(0);
  EXPECT_GT(kernel.end, before - 10 * kMillisecond);
  EXPECT_LT(kernel.end, simGlobalTimer());
}

TEST(Calibration, AFailureLeavesProvisionalConstantsAndSaysSo) {
  simFail("cuMemcpyDtoHAsync_v2", CUDA_ERROR_OUT_OF_MEMORY, 1);
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(gpu.spin(kSpan));
  EXPECT_NEAR(durationOf(inbox.kernels().at(1)), kSpan, 3 * kMicrosecond);
  EXPECT_EQ(diagnosticCount("could not be calibrated (CUDA_ERROR_OUT_OF_MEMORY)"), 1);
  EXPECT_EQ(diagnosticCount("provisional constants"), 2);
}

}  // namespace

// Exit and fork. Each test starts CUDA in a child, whose status is what it checks.
#include <unistd.h>

#include "hazards.h"

namespace {

constexpr int kOwnStatus = 7;

[[noreturn]] void exitWithOwnStatus() {
  std::exit(testing::Test::HasFailure() ? 1 : kOwnStatus);  // NOLINT(concurrency-mt-unsafe)
}

// The client never ends its profile.
void traceForGood() {
  new Sink([](const CUpti_Activity& /*record*/) {});
  Sink::start({kKernels, CUPTI_ACTIVITY_KIND_DRIVER});
}

TEST(AnyDriver, ExitDoesNotWaitForARunningKernel) {
  const int status = inChild([] {
    const support::Workspace gpu;
    traceForGood();
    for (int i = 0; i < 30; ++i) ASSERT_OK(gpu.spin(i < 20 ? 0 : kEndless));
    exitWithOwnStatus();
  });
  EXPECT_EQ(status, kOwnStatus);
}

TEST(AnyDriver, ExitAfterADeviceFaultKeepsItsStatus) {
  const int status = inChild([] {
    support::Workspace gpu;
    traceForGood();
    for (int i = 0; i < 30; ++i) ASSERT_OK(gpu.spin(kMillisecond));
    gpu.device = 0;
    ASSERT_OK(
        cuLaunchKernel(gpu.incrementKernel, 1, 1, 1, 1, 1, 1, 0, gpu.stream, gpu.arguments(), {}));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_EQ(gpu.spin(0), CUDA_ERROR_ILLEGAL_ADDRESS);
    exitWithOwnStatus();
  });
  EXPECT_EQ(status, kOwnStatus);
}

TEST(AnyDriver, StaticDestructorsMayCallCudaAndFlush) {
  struct LastWords {
    ~LastWords() {
      // The real driver may have shut down by now.
      const CUresult result = counter->add();
      if (result == CUDA_SUCCESS && counter->value() != 31) _exit(2);
      if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED) _exit(3);
      if (cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != CUPTI_SUCCESS) _exit(4);
      if (kernels != (result == CUDA_SUCCESS ? 31 : 30)) _exit(5);
      cuDevicePrimaryCtxRelease(0);
    }

    std::optional<Counter> counter;
    std::atomic<int> kernels = 0;
  };
  const int status = inChild([] {
    static LastWords last;
    const support::Workspace gpu;
    last.counter.emplace(gpu);
    new Sink([](const CUpti_Activity& /*record*/) { ++last.kernels; });
    Sink::start({kKernels});
    for (int i = 0; i < 30; ++i) ASSERT_OK(last.counter->add());
    exitWithOwnStatus();
  });
  EXPECT_EQ(status, kOwnStatus);
}

TEST(AnyDriver, ExitWhileOtherThreadsLaunchAndFlush) {
  for (uint64_t round = 0; round < sizeFor(10, 4); ++round) {
    const int status = inChild([] {
      const support::Workspace gpu;
      traceForGood();
      const Crowd crowd(4, [&](size_t index) {
        // They fail once the driver has shut down.
        cuCtxSetCurrent(gpu.context);
        gpu.spin(0);
        if (index == 0) cuptiActivityFlushAll(0);
      });
      exitWithOwnStatus();
    });
    EXPECT_EQ(status, kOwnStatus);
  }
}

TEST(AnyDriver, AChildForkedBeforeCudaIsUpIsTraced) {
  Inbox inbox;
  Inbox::enable({kKernels});
  const auto useCuda = [&] {
    const support::Workspace gpu;
    ASSERT_OK(gpu.spin(0));
    ASSERT_EQ(inbox.kernels().size(), 1);
    EXPECT_TRUE(isTimed(inbox.kernels()[0]));
  };
  EXPECT_EQ(inChild(useCuda), 0);
  useCuda();
}

TEST(AnyDriver, AChildForkedDuringAFlushCanFlushExitOrExec) {
  const support::Workspace gpu;
  const Counter counter(gpu);
  std::atomic<uint32_t> records = 0;
  const Sink sink([&](const CUpti_Activity& /*record*/) { ++records; }, 4096);
  Sink::start({kKernels});
  const std::array<std::function<void()>, 3> endings{
      [&] {
        const uint32_t inherited = records;
        EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) | cuptiFinalize());
        _exit(records == inherited ? kOwnStatus : 1);
      },
      exitWithOwnStatus, [] { execlp("sh", "sh", "-c", "exit 7", nullptr); }};
  {
    const Crowd flusher(1, [&](size_t /*index*/) {
      EXPECT_OK(cuCtxSetCurrent(gpu.context) | counter.add() | cuptiActivityFlushAll(0));
    });
    for (size_t round = 0; round < 60; ++round)
      ASSERT_EQ(inChild(endings.at(round % endings.size())), kOwnStatus) << round;
  }
  const uint32_t launched = counter.value();
  ASSERT_OK(cuptiActivityFlushAll(0));
  EXPECT_EQ(records, launched);
}

}  // namespace

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <thread>

#include "support/fixture.h"

namespace {

constexpr auto kKernel = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

TEST(Lifetime, FinalizeReturnsBuffersAndClearsState) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({kKernel, CUPTI_ACTIVITY_KIND_DRIVER});
  const Listener listener(nullptr);
  ASSERT_OK(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 1));
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(cuptiFinalize());
  EXPECT_EQ(inbox.buffersOut(), 0);
  EXPECT_STREQ(inbox.delivered<Kernel>(kKernel).at(0).name, "spin");

  const uint64_t markers = simCallCount("cuEventRecord");
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(simCallCount("cuEventRecord"), markers);
  EXPECT_EQ(inbox.kernels().size(), 1);
  EXPECT_EQ(cuptiEnableAllDomains(1, listener.handle), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_OK(cuptiUnsubscribe(listener.handle));
  EXPECT_EQ(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, nullptr),
            CUPTI_ERROR_QUEUE_EMPTY);
}

TEST(Lifetime, FinalizeInACallbackWhileOthersLaunchAndFlush) {
  const support::Workspace gpu;
  std::atomic<bool> stop = false;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (!stop)
        EXPECT_OK(gpu.spin(0) | cuStreamSynchronize(gpu.stream) | cuptiActivityFlushAll(0));
    });
  }
  for (int round = 0; round < 20; ++round) {
    Inbox inbox;
    Inbox::enable({kKernel, CUPTI_ACTIVITY_KIND_DRIVER});
    const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuInit, [](const CUpti_CallbackData& data) {
      if (data.callbackSite == CUPTI_API_EXIT) cuptiFinalize();
    });
    EXPECT_OK(gpu.spin(0));
    EXPECT_OK(cuInit(0));
    EXPECT_EQ(inbox.buffersOut(), 0);
    EXPECT_FALSE(inbox.delivered<Kernel>(kKernel).empty());
  }
  stop = true;
  for (std::thread& thread : threads) thread.join();
}

TEST(Lifetime, FinalizeInABufferCallbackReturnsEveryBuffer) {
  ASSERT_OK(cuInit(0));
  Inbox inbox;
  inbox.maxRecords = 2;
  inbox.onCompleted = [] { EXPECT_OK(cuptiFinalize()); };
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  for (int i = 0; i < 10; ++i) ASSERT_OK(cuInit(0));
  EXPECT_EQ(inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER).size(), 2);
  EXPECT_EQ(inbox.buffersOut(), 0);
}

TEST(Lifetime, FinalizeWaitsForABufferThatIsBeingRequested) {
  ASSERT_OK(cuInit(0));
  Inbox inbox;
  std::atomic<bool> requesting = false;
  inbox.onRequested = [&] {
    if (!requesting.exchange(true)) usleep(100'000);
  };
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  std::thread caller([] { cuInit(0); });
  while (!requesting) std::this_thread::yield();
  ASSERT_OK(cuptiFinalize());
  caller.join();
  EXPECT_EQ(inbox.buffersOut(), 0);
}

TEST(Lifetime, AChildForkedWhileAnotherThreadLooksUpSymbolsCanToo) {
  std::atomic<bool> stop = false;
  std::thread looker([&] {
    while (!stop) EXPECT_NE(dlsym(RTLD_DEFAULT, "puts"), nullptr);
  });
  int failed = 0;
  for (int i = 0; i < 400 && failed == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      _exit(dlsym(RTLD_DEFAULT, "puts") != nullptr ? 0 : 1);
    }
    waitpid(child, &failed, 0);
  }
  stop = true;
  looker.join();
  EXPECT_EQ(failed, 0);
}

TEST(Lifetime, WorkIsCollectedBeforeItsStreamAndContextGo) {
  Inbox inbox;
  Inbox::enable({kKernel});
  for (int life = 0; life < 2; ++life) {
    const support::Workspace gpu;
    ASSERT_OK(gpu.spin(20 * kMillisecond));
    ASSERT_OK(cuStreamDestroy(gpu.stream));
    ASSERT_OK(cuDevicePrimaryCtxReset(0));
  }
  const auto kernels = inbox.flushed<Kernel>(kKernel);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_NE(kernels[0].contextId, kernels[1].contextId);
  for (const Kernel& kernel : kernels) EXPECT_GT(kernel.end - kernel.start, 10 * kMillisecond);
}

TEST(Lifetime, AKernelThatNeverEndsDoesNotHoldUpAReset) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({kKernel});
  ASSERT_OK(gpu.spin(kEndless));
  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(inbox.flushed<Kernel>(kKernel).at(0).end, 0);
  EXPECT_EQ(diagnosticCount("had not finished when its context was destroyed"), 1);
}

TEST(Lifetime, AForkedChildHasNoneOfItsParentsRecords) {
  ASSERT_OK(cuInit(0));
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  int version = 0;
  for (int i = 0; i < 3; ++i) ASSERT_OK(cuDriverGetVersion(&version));
  const pid_t child = fork();
  if (child == 0) {
    cuDriverGetVersion(&version);
    const auto calls = inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
    _exit(calls.size() == 1 && calls[0].processId == static_cast<uint32_t>(getpid()) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER).size(), 3);
}

TEST(Lifetime, NoThreadStartsUntilThereIsARecord) {
  const auto threadCount = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threadCount();
  const support::Workspace gpu;
  const Inbox inbox;
  Inbox::enable({kKernel});
  EXPECT_EQ(threadCount(), before);
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(threadCount(), before + 2);  // The worker and the poller.
}

int coresOfThisThread() {
  cpu_set_t cores;
  EXPECT_OK(sched_getaffinity(0, sizeof cores, &cores));
  return CPU_COUNT(&cores);
}

void pinToThisCore(pid_t thread) {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  EXPECT_OK(sched_setaffinity(thread, sizeof one, &one));
}

int coresOfWorkerThatAPinnedThreadStarts() {
  pinToThisCore(0);
  const support::Workspace gpu;
  std::promise<int> cores;
  std::once_flag once;
  Inbox inbox;
  inbox.maxRecords = 1;
  inbox.onCompleted = [&] { std::call_once(once, [&] { cores.set_value(coresOfThisThread()); }); };
  Inbox::enable({kKernel});
  EXPECT_OK(gpu.spin(0) | gpu.spin(0));
  return cores.get_future().get();
}

TEST(Lifetime, TheWorkerIsNotTiedToThePinnedThreadThatStartsIt) {
  if (coresOfThisThread() == 1) GTEST_SKIP() << "there is only one core";
  EXPECT_EQ(std::async(std::launch::async, coresOfWorkerThatAPinnedThreadStarts).get(),
            coresOfThisThread());
}

TEST(Lifetime, TheWorkerKeepsToTheCoreOfAPinnedProgram) {
  pinToThisCore(0);
  // An emulator has threads of its own in the process.
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
    pinToThisCore(std::stoi(task.path().filename()));
  EXPECT_EQ(coresOfWorkerThatAPinnedThreadStarts(), 1);
}

}  // namespace

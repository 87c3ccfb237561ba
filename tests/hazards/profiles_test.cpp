// Profiles that start late, end, and come again and again.
#include <set>

#include "hazards.h"
#include "support/memories.h"

namespace {

TEST(Simulated, AnEndedProfileMakesNoDriverCallOfItsOwn) {
  const support::Workspace gpu;
  const Counter counter(gpu);
  CUgraphExec graph = counter.graph(3);
  const auto callsForWork = [&] {
    const uint64_t before = simCallCount(nullptr);
    for (int i = 0; i < 50; ++i) EXPECT_OK(counter.add() | cuGraphLaunch(graph, counter.stream));
    EXPECT_OK(cuCtxSynchronize());
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // Many passes of the worker.
    return simCallCount(nullptr) - before;
  };
  const uint64_t untraced = callsForWork();
  for (const bool finalizes : {false, true}) {
    Inbox inbox;
    Inbox::enable({kKernels, CUPTI_ACTIVITY_KIND_DRIVER});
    const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, [](const auto& /*data*/) {});
    EXPECT_GT(callsForWork(), untraced);
    if (finalizes) {
      ASSERT_OK(cuptiFinalize());
    } else {
      ASSERT_OK(cuptiActivityDisable(kKernels) | cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DRIVER));
      ASSERT_OK(cuptiUnsubscribe(listener.handle) | cuptiActivityFlushAll(0));
    }
    // The graph's first untraced launch takes its turn after the traced ones.
    ASSERT_OK(cuGraphLaunch(graph, counter.stream));
    EXPECT_EQ(callsForWork(), untraced);
  }
}

// A library with one kernel.
struct Library {
  Library() {
    EXPECT_OK(cuLibraryLoadData(&handle, support::kVariablesPtx, nullptr, nullptr, 0, nullptr,
                                nullptr, 0));
    EXPECT_OK(cuLibraryGetKernel(&kernel, handle, "touch"));
  }

  void askForFunction() const {
    CUfunction function = nullptr;
    EXPECT_OK(cuKernelGetFunction(&function, kernel));
  }

  CUlibrary handle = nullptr;
  CUkernel kernel = nullptr;
};

TEST(Simulated, AskingAgainForAKernelsFunctionMakesNoOtherDriverCall) {
  const support::Workspace gpu;
  const Library library;
  library.askForFunction();
  const uint64_t before = simCallCount(nullptr);
  library.askForFunction();
  EXPECT_EQ(simCallCount(nullptr), before + 1);
}

TEST(AnyDriver, AskingForAKernelsFunctionLoadsEachLibraryOnce) {
  const support::Workspace gpu;
  int loads = 0;
  const Listener listener([&](auto /*domain*/, auto /*id*/, const void* /*data*/) { ++loads; });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_LOADED));
  for (int libraries = 1; libraries <= 3; ++libraries) {
    const Library library;
    EXPECT_EQ(loads, libraries - 1);
    for (int i = 0; i < 2; ++i) library.askForFunction();
    EXPECT_EQ(loads, libraries);
    ASSERT_OK(cuLibraryUnload(library.handle));
  }
}

TEST(AnyDriver, ALateProfileIsCompleteAndDoesNotWaitForRunningWork) {
  const support::Workspace gpu;
  const Counter counter(gpu);
  const Counter busy(gpu);
  CUgraphExec graph = counter.graph(3, 2);
  ASSERT_OK(counter.add() | gpu.spin(sizeFor(kEndless, 3 * kSecond), busy.stream));

  Inbox inbox;
  Inbox::enable({kKernels});
  for (int i = 0; i < 50; ++i) ASSERT_OK(counter.add());
  ASSERT_OK(cuGraphLaunch(graph, counter.stream));
  EXPECT_EQ(counter.value(), 54);
  const auto kernels = inbox.flushed<Kernel>(kKernels);
  EXPECT_EQ(cuStreamQuery(busy.stream), CUDA_ERROR_NOT_READY);

  uint32_t contextId = 0;
  uint32_t streamId = 0;
  ASSERT_OK(cuptiGetContextId(gpu.context, &contextId));
  ASSERT_OK(cuptiGetStreamId(gpu.context, counter.stream, &streamId));
  // To instrument the graph could wait for the running kernel.
  ASSERT_EQ(kernels.size(), 51);
  EXPECT_EQ(diagnosticCount("its GPU has not been idle"), 1);
  for (const Kernel& kernel : kernels) {
    EXPECT_TRUE(isTimed(kernel));
    EXPECT_STREQ(kernel.name,
                 &kernel != &kernels.back() ? "increment" : "CUDA graph (timed as a whole)");
    EXPECT_EQ(std::pair(kernel.contextId, kernel.streamId), std::pair(contextId, streamId));
  }
}

TEST(AnyDriver, NodesHaveTheirOwnLaunchsIdInEachOfAHundredProfiles) {
  constexpr size_t kNodes = 5;
  const support::Workspace gpu;
  const Counter counter(gpu);
  CUgraphExec graph = counter.graph(kNodes);
  for (int profile = 0; profile < 100; ++profile) {
    Inbox inbox;
    Inbox::enable({kKernels});
    std::vector<uint32_t> expected;
    const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, [&](const auto& call) {
      if (call.callbackSite == CUPTI_API_ENTER)
        expected.insert(expected.end(), kNodes, call.correlationId);
    });
    for (int launch = 0; launch < 3; ++launch) ASSERT_OK(cuGraphLaunch(graph, counter.stream));
    std::vector<uint32_t> ids;
    for (const Kernel& kernel : inbox.kernels()) ids.push_back(kernel.correlationId);
    ASSERT_EQ(ids, expected);
    ASSERT_EQ(std::set(ids.begin(), ids.end()).size(), 3);
  }
  EXPECT_EQ(counter.value(), 100 * 3 * kNodes);
}

// Runs `step` 10,000 times, and expects a kernel's record of each.
void expectFlatMemory(const std::function<void(const support::Workspace&, const Counter&)>& step) {
  constexpr size_t kSteps = 10'000;
  const support::Workspace gpu;
  const Counter counter(gpu);
  std::atomic<size_t> records = 0;
  const Sink sink(
      [&](const CUpti_Activity& record) { records += record.kind == kKernels ? 1 : 0; });
  Sink::start({kKernels, CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION});
  const auto memoryAfter = [&](size_t steps) {
    for (size_t i = 0; i < steps; ++i) step(gpu, counter);
    // A stream that has been idle for a second is forgotten.
    std::this_thread::sleep_for(std::chrono::milliseconds(1100));
    EXPECT_OK(cuptiActivityFlushAll(0));
    return std::pair(heapBytes(), usedDeviceBytes());
  };
  const auto [warmHeap, warmDevice] = memoryAfter(kSteps / 5);
  const auto [heap, device] = memoryAfter(kSteps - kSteps / 5);
  std::printf("growth: heap %ld KiB, device %ld KiB\n", (heap - warmHeap) / 1024,
              (device - warmDevice) / 1024);
  EXPECT_LT(heap - warmHeap, kMebibyte / 2);
  EXPECT_LT(device - warmDevice, 8 * kMebibyte);
  EXPECT_EQ(counter.value(), kSteps);
  EXPECT_EQ(records, kSteps);
}

TEST(AnyDriver, TenThousandProfilesLeaveNothingBehind) {
  expectFlatMemory([](const support::Workspace& /*gpu*/, const Counter& counter) {
    Sink::start({kKernels});
    ASSERT_OK(counter.add() | cuStreamSynchronize(counter.stream));
    ASSERT_OK(cuptiFinalize());
  });
}

TEST(AnyDriver, TenThousandThreadsLeaveNothingBehind) {
  expectFlatMemory([](const support::Workspace& gpu, const Counter& counter) {
    onThreads(1, [&](size_t /*index*/) {
      ASSERT_OK(cuCtxSetCurrent(gpu.context));
      ASSERT_OK(counter.addOn(CU_STREAM_PER_THREAD));
      ASSERT_OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    });
  });
}

}  // namespace

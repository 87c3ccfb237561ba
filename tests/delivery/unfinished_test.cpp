// The extensions for flight recording.

#include "support/unfinished.h"

#include "graph/graph_fixture.h"
#include "support/fault_kernel.h"

namespace {

class FlightRecording : public GraphFixture {
 protected:
  FlightRecording() { EXPECT_OK(tracecupSetOption(TRACECUP_OPTION_GRAPH_PROGRESS, 1)); }

  void spin(unsigned width, uint64_t nanoseconds) const { run(gpu.spinKernel, width, nanoseconds); }

  void run(CUfunction kernel, unsigned width, uint64_t nanoseconds) const {
    CUdeviceptr noSpan = 0;
    std::array<void*, 2> arguments{&noSpan, &nanoseconds};
    EXPECT_OK(cuCtxSetCurrent(gpu.context));
    EXPECT_OK(
        cuLaunchKernel(kernel, width, 1, 1, 1, 1, 1, 0, gpu.stream, arguments.data(), nullptr));
  }
};

TEST_F(FlightRecording, TheWorkOfAStreamIsInOrderWhicheverThreadSubmittedIt) {
  trace();
  spin(1, kSpan);
  std::thread([&] { spin(2, kEndless); }).join();
  spin(3, kSpan);
  std::thread([&] { spin(4, kSpan); }).join();
  spin(5, kSpan);

  const UnfinishedKernel first{2, TRACECUP_WORK_RUNNING, 3};
  expectUnfinished(2, {first, {3, TRACECUP_WORK_QUEUED}, {4, TRACECUP_WORK_QUEUED}});
  EXPECT_EQ(unfinishedKernels(0), UnfinishedKernels{first});
  EXPECT_EQ(inbox.delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).size(), 1);
}

TEST_F(FlightRecording, WhatIsBehindAFaultCountsWhileThePollerIsStillGoingThroughIt) {
  CUmodule module = nullptr;
  CUfunction fault = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, kFault));
  ASSERT_OK(cuModuleGetFunction(&fault, module, "fault"));
  trace();
  spin(1, 300'000'000);
  run(fault, 2, 0);
  constexpr uint64_t kBehind = 50;
  for (uint64_t each = 0; each < kBehind / 2; ++each) {
    std::thread([&] { spin(3, kSpan); }).join();
    spin(3, kSpan);
  }
  simStallEventQueries(1'000'000);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);

  for (int turn = 0; turn < 200; ++turn) {
    const UnfinishedKernel first = unfinishedKernels(0).at(0);
    // A poller that had no core cannot know that the first kernel ended before the fault.
    ASSERT_EQ(first.behind, first.width == 1 ? kBehind + 1 : kBehind) << first;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const TracecupWorkState state = unfinishedKernels(0).at(0).state;
  EXPECT_TRUE(state == TRACECUP_WORK_FAULTED || state == TRACECUP_WORK_MAY_HAVE_FAULTED) << state;
  simStallEventQueries(0);
}

TEST_F(FlightRecording, EachRunningBranchOfAGraphIsNamedAndNoFinishedOne) {
  CUgraphNode root = graph.kernel(1);
  const Graph child(gpu);
  child.spin(kEndless, {child.kernel(2)}, 3);
  graph.kernel(
      6, {graph.child(child, {root}), graph.spin(kEndless, {root}, 4), graph.kernel(5, {root})});
  trace();
  launch(graph.instantiate());

  expectUnfinished(
      8, {{3, TRACECUP_WORK_RUNNING, 1}, {4, TRACECUP_WORK_RUNNING, 1}, {6, TRACECUP_WORK_QUEUED}});
}

TEST_F(FlightRecording, WithoutTheOptionAGraphIsNamedAsAWhole) {
  EXPECT_OK(tracecupSetOption(TRACECUP_OPTION_GRAPH_PROGRESS, 0));
  graph.spin(kEndless, {graph.kernel(2)}, 3);
  trace();
  launch(graph.instantiate());

  expectUnfinished(8, {{1, TRACECUP_WORK_RUNNING, 0}});
}

TEST_F(FlightRecording, NeitherAQuietFlushNorTheListWaitsForAStuckDriver) {
  trace();
  spin(2, kEndless);
  expectUnfinished(0, {{2, TRACECUP_WORK_RUNNING, 0}});
  simStallEventQueries(static_cast<int64_t>(kEndless));

  EXPECT_EQ(unfinishedKernels(1).size(), 1);
  EXPECT_EQ(diagnosticCount("held up"), 0);
  simStallEventQueries(0);
}

TEST_F(FlightRecording, WorkThatWasWaitedForIsDeliveredOnceThoughThePollerIsStuck) {
  trace();
  // A launching thread then asks nothing itself.
  EXPECT_OK(tracecupSetOption(TRACECUP_OPTION_LAZY_POLLING, 1));
  spin(1, kSpan);
  simStallEventQueries(static_cast<int64_t>(kEndless));
  for (int each = 0; each < 20; ++each) spin(2, kSpan);
  EXPECT_OK(cuStreamSynchronize(gpu.stream));
  std::this_thread::sleep_for(std::chrono::milliseconds(3));

  EXPECT_EQ(unfinishedKernels(1), UnfinishedKernels());
  const auto kernels = inbox.delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  EXPECT_EQ(kernels.size(), 21);
  for (const Kernel& kernel : kernels)
    EXPECT_NEAR(kernel.end - kernel.start, kSpan + sim::kDispatch, boundOf(kernel).nanoseconds);
  simStallEventQueries(0);
  EXPECT_EQ(inbox.kernels().size(), 21);
}

TEST_F(FlightRecording, PollingIsLazyOnlyWhileNoClientWantsExactTimes) {
  const auto launchesWithAttribute = [&] {
    const uint64_t before = simCallCount("cuLaunchKernelEx");
    for (int each = 0; each < 200; ++each) {
      spin(1, kSpan);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return simCallCount("cuLaunchKernelEx") - before;
  };
  EXPECT_OK(tracecupSetOption(TRACECUP_OPTION_LAZY_POLLING, 1));
  trace();
  EXPECT_LT(launchesWithAttribute(), 50);

  TracecupClient other = TRACECUP_CLASSIC_CLIENT;
  ASSERT_OK(tracecupCreateClient(&other));
  ASSERT_OK(tracecupSetCurrentClient(other, nullptr));
  const Inbox exact;
  trace();
  EXPECT_EQ(launchesWithAttribute(), 200);
}

TEST_F(FlightRecording, BadArgumentsAreRefused) {
  EXPECT_EQ(tracecupSetOption(static_cast<TracecupOption>(99), 1), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(tracecupGetUnfinishedWork(0, nullptr, nullptr), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(tracecupStartRecording(nullptr), CUPTI_ERROR_INVALID_PARAMETER);
}

}  // namespace

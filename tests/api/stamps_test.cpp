// What the stamp timers must keep from the launches that they replace or follow.
#include "fixture.h"

namespace {

class Stamps : public testing::Test {
 protected:
  Stamps() { Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}); }

  // Whether the launch was made as a graph.
  template <typename Launch>
  static bool encloses(Launch launch) {
    const uint64_t before = simCallCount("cuGraphLaunch");
    EXPECT_OK(launch());
    return simCallCount("cuGraphLaunch") > before;
  }
  bool enclosesSpin() const {
    return encloses([&] { return gpu.spin(kSpan); });
  }

  Setting timer{"TRACECUP_TIMER", "stamp"};
  support::Workspace gpu;
  Inbox inbox;
};

TEST_F(Stamps, AnIdleStreamsKernelIsExactHoweverSlowTheThread) {
  ASSERT_TRUE(enclosesSpin());
  const Kernel kernel = inbox.kernels().at(0);
  EXPECT_NEAR(kernel.end - kernel.start, kSpan + sim::kDispatch, 10);
}

TEST_F(Stamps, ABacklogIsFollowedAndNotEnclosed) {
  ASSERT_OK(gpu.spin(4 * kBacklog));
  int enclosed = 0;
  for (int i = 0; i < 300; ++i) enclosed += enclosesSpin() ? 1 : 0;
  EXPECT_LT(enclosed, 150);
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 301);
  // A loaded machine can spoil the calibration, but not by a whole kernel.
  for (size_t i = 1; i < kernels.size(); ++i)
    EXPECT_NEAR(kernels[i].end - kernels[i].start, kSpan + sim::kDispatch, 0.3 * kSpan) << i;
}

TEST_F(Stamps, NoEventComesBetweenOverlappingLaunchesOnceTheGpuIsBehind) {
  CUlaunchAttribute overlap{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, gpu.stream, &overlap, 1};
  constexpr size_t kLaunches = 20;
  ASSERT_OK(gpu.spin(4 * kBacklog));
  const uint64_t before = simCallCount("cuLaunchKernelEx");
  for (size_t i = 0; i < kLaunches; ++i)
    ASSERT_OK(cuLaunchKernelEx(&config, gpu.incrementKernel, gpu.arguments(), nullptr));
  // A following stamp is such a launch too.
  EXPECT_GE(simCallCount("cuLaunchKernelEx") - before, 2 * kLaunches - 3);
  EXPECT_EQ(inbox.kernels().size(), kLaunches + 1);
}

TEST_F(Stamps, EventsTakeOverWhileTheRingsAreFull) {
  ASSERT_OK(gpu.spin(10 * kBacklog));
  for (int i = 0; i < 10'000; ++i) ASSERT_OK(gpu.spin(kSpan));
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 10'001);
  for (size_t i = 1; i < kernels.size(); ++i) ASSERT_LT(kernels[i - 1].end, kernels[i].end);
  EXPECT_TRUE(enclosesSpin());
}

TEST_F(Stamps, ABadLaunchGivesItsOwnErrorAndNoRecord) {
  EXPECT_EQ(cuLaunchKernel(gpu.incrementKernel, 1, 1, 1, 2048, 1, 1, 0, gpu.stream, gpu.arguments(),
                           nullptr),
            CUDA_ERROR_INVALID_VALUE);
  ASSERT_TRUE(enclosesSpin());
  ASSERT_EQ(inbox.kernels().size(), 1);
  EXPECT_NE(inbox.kernels()[0].end, 0);
}

TEST_F(Stamps, AGraphThatFailsLeavesThePlainLaunch) {
  ASSERT_OK(cuMemsetD32(gpu.device, 0, 1));
  simFail("cuGraphLaunch", CUDA_ERROR_OUT_OF_MEMORY, 1);
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(cuLaunchKernel(gpu.incrementKernel, 1, 1, 1, 1, 1, 1, 0, gpu.stream, gpu.arguments(),
                             nullptr));
  }
  ASSERT_EQ(inbox.kernels().size(), 2);
  EXPECT_NE(inbox.kernels()[1].end, 0);
  EXPECT_EQ(*reinterpret_cast<uint32_t*>(gpu.device), 2);
}

TEST_F(Stamps, ALaunchWithAttributesIsMadeAsItIs) {
  CUlaunchAttribute priority{CU_LAUNCH_ATTRIBUTE_PRIORITY};
  CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, gpu.stream, &priority, 1};
  const auto launch = [&] {
    return cuLaunchKernelEx(&config, gpu.incrementKernel, gpu.arguments(), nullptr);
  };
  EXPECT_FALSE(encloses(launch));
  config.numAttrs = 0;
  EXPECT_TRUE(encloses(launch));
  EXPECT_EQ(inbox.kernels().size(), 2);
}

TEST_F(Stamps, AStreamWithAnAccessPolicyKeepsIt) {
  ASSERT_TRUE(enclosesSpin());
  const CUstreamAttrValue window{.accessPolicyWindow{.num_bytes = 1024}};
  ASSERT_OK(cuStreamSetAttribute(gpu.stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &window));
  EXPECT_FALSE(enclosesSpin());
  EXPECT_EQ(inbox.kernels().size(), 2);
}

TEST_F(Stamps, ShortLivedStreamsShareTheirMemory) {
  for (int i = 0; i < 200; ++i) {
    CUstream stream = nullptr;
    ASSERT_OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    ASSERT_TRUE(encloses([&] { return gpu.spin(0, stream); })) << i;
    ASSERT_OK(cuStreamDestroy(stream));
    ASSERT_EQ(inbox.kernels().size(), i + 1);
  }
  EXPECT_LE(simCallCount("cuMemHostAlloc"), 2);
}

// It could run after the launcher had passed to another stream, and wipe out a stamp's state.
TEST_F(Stamps, NoMemsetIsLeftOnAStreamThatEnclosesNothing) {
  ASSERT_TRUE(enclosesSpin());
  const uint64_t before = simCallCount("cuMemsetD8Async");
  CUlaunchAttribute priority{CU_LAUNCH_ATTRIBUTE_PRIORITY};
  CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, &priority, 1};
  ASSERT_OK(cuStreamCreate(&config.hStream, CU_STREAM_DEFAULT));
  ASSERT_OK(cuLaunchKernelEx(&config, gpu.incrementKernel, gpu.arguments(), nullptr));
  EXPECT_EQ(simCallCount("cuMemsetD8Async"), before);
  ASSERT_TRUE(encloses([&] { return gpu.spin(kSpan, config.hStream); }));
  EXPECT_EQ(simCallCount("cuMemsetD8Async"), before + 1);
  const Kernel last = inbox.kernels().at(2);
  EXPECT_NEAR(last.end - last.start, kSpan + sim::kDispatch, 10);
}

TEST_F(Stamps, AFaultEndsTheWaitForThem) {
  ASSERT_OK(gpu.spin(kEndless));
  simFail("cuStreamQuery", CUDA_ERROR_ILLEGAL_ADDRESS, 1000);
  EXPECT_EQ(inbox.flushed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).at(0).end, 0);
  EXPECT_EQ(diagnosticCount("could not be read (CUDA_ERROR_ILLEGAL_ADDRESS)"), 1);
}

TEST_F(Stamps, AnOlderGpuHasEventsForLaunches) {
  const support::Workspace older(1);
  EXPECT_FALSE(encloses([&] { return older.spin(kSpan); }));
  EXPECT_NE(inbox.kernels().at(0).end, 0);
}

TEST(TimerSetting, AnUnknownValueIsExplained) {
  const Setting typo("TRACECUP_TIMER", "stamps");
  const support::Workspace gpu;
  EXPECT_EQ(diagnosticCount("TRACECUP_TIMER=stamps is not one of auto, event, stamp; using auto"),
            1);
}

}  // namespace

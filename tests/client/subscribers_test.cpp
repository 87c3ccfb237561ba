// Several subscribers at once, and the calls that name one.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include <thread>

#include "client/subscriber_fixture.h"

namespace {

constexpr auto kKernels = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

class Subscribers : public testing::Test {
 protected:
  support::Workspace gpu;
  std::unique_ptr<Tool> first = Tool::make<0>();
  std::unique_ptr<Tool> second = Tool::make<1>();
};

uint64_t microsecondsNow() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

TEST_F(Subscribers, EachHasItsOwnKindsBuffersAndClock) {
  ASSERT_OK(second->set(CUPTI_ACTIVITY_ATTR_TIMESTAMP_CALLBACK, &microsecondsNow));
  ASSERT_OK(first->enable(kKernels));
  ASSERT_OK(second->enable(kKernels));
  ASSERT_OK(second->enable(CUPTI_ACTIVITY_KIND_MEMSET));
  ASSERT_OK(cuptiEnableCallback(1, first->handle, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  uint64_t began = 0;
  ASSERT_OK(cuptiGetTimestamp_v2(second->handle, &began));
  ASSERT_OK(gpu.spin(kSpan));
  ASSERT_OK(cuMemsetD32(gpu.device, 0, 1));
  ASSERT_OK(cuptiActivityDisable_v2(first->handle, kKernels, nullptr));
  ASSERT_OK(gpu.spin(kSpan));
  finishAndFlush();

  const auto firsts = first->records<Kernel>(kKernels);
  const auto seconds = second->records<Kernel>(kKernels);
  ASSERT_EQ(firsts.size(), 1);
  ASSERT_EQ(seconds.size(), 2);
  EXPECT_EQ(firsts[0].correlationId, seconds[0].correlationId);
  EXPECT_NEAR(firsts[0].end, timestamp(), 60e9);
  EXPECT_GE(seconds[0].start, began);
  EXPECT_LE(seconds[0].start, microsecondsNow());
  EXPECT_EQ(first->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_MEMSET).size(), 0);
  EXPECT_EQ(second->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_MEMSET).size(), 1);
  EXPECT_EQ(first->callbacks, 4);
  EXPECT_EQ(second->callbacks, 0);
}

TEST_F(Subscribers, SixteenGetEveryKernelBesideTheClassicClient) {
  std::vector<std::unique_ptr<Tool>> tools;
  [&]<size_t... Numbers>(std::index_sequence<Numbers...>) {
    (tools.push_back(Tool::make<Numbers + 2>()), ...);
  }
  (std::make_index_sequence<14>());
  tools.push_back(std::move(first));
  tools.push_back(std::move(second));
  CUpti_SubscriberParams params{.structSize = sizeof params, .allowMultipleSubscribers = 1};
  CUpti_SubscriberHandle extra = nullptr;
  EXPECT_EQ(cuptiSubscribe_v2(&extra, nullptr, nullptr, &params), CUPTI_ERROR_MAX_LIMIT_REACHED);

  Inbox classic;
  Inbox::enable({kKernels});
  for (const auto& tool : tools) ASSERT_OK(tool->enable(kKernels));
  for (int i = 0; i < 50; ++i) ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(classic.kernels().size(), 50);
  for (const auto& tool : tools) EXPECT_EQ(tool->records<Kernel>(kKernels).size(), 50);
  tools.pop_back();
  EXPECT_OK(cuptiSubscribe_v2(&extra, nullptr, nullptr, &params));
}

TEST_F(Subscribers, OneThatAllowsNoOthersIsAloneOrRefused) {
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> name{};
  // As a client of CUDA 13.0 has them. What follows in memory is no request.
  CUpti_SubscriberParams params{offsetof(CUpti_SubscriberParams, allowMultipleSubscribers), "old",
                                name.data(), name.size(), 1};
  CUpti_SubscriberHandle old = nullptr;
  EXPECT_EQ(cuptiSubscribe_v2(&old, nullptr, nullptr, &params),
            CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  EXPECT_STREQ(name.data(), "CUPTI for tool");
  EXPECT_EQ(first->get(CUPTI_ACTIVITY_ATTR_MULTIPLE_SUBSCRIBER_STATE), 1);
  first.reset();
  second.reset();
  const Tool nobody;
  EXPECT_EQ(nobody.get(CUPTI_ACTIVITY_ATTR_MULTIPLE_SUBSCRIBER_STATE), 2);
  ASSERT_OK(cuptiSubscribe_v2(&old, nullptr, nullptr, &params));
  EXPECT_EQ(nobody.get(CUPTI_ACTIVITY_ATTR_MULTIPLE_SUBSCRIBER_STATE), 0);
  params.structSize = sizeof params;
  CUpti_SubscriberHandle sharing = nullptr;
  EXPECT_EQ(cuptiSubscribe_v2(&sharing, nullptr, nullptr, &params),
            CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
}

TEST_F(Subscribers, UnsubscribingDeliversAndTheBuffersStayReadable) {
  ASSERT_OK(first->enable(kKernels));
  ASSERT_OK(second->enable(kKernels));
  ASSERT_OK(gpu.spin(kSpan));
  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(cuptiUnsubscribe(first->handle));
  EXPECT_EQ(first->records<Kernel>(kKernels).size(), 1);
  EXPECT_EQ(first->enable(kKernels), CUPTI_ERROR_INVALID_PARAMETER);
  // It gets the same slot.
  const auto third = Tool::make<2>();
  ASSERT_OK(gpu.spin(kSpan));
  finishAndFlush();
  EXPECT_EQ(first->records<Kernel>(kKernels).size(), 1);
  EXPECT_EQ(second->records<Kernel>(kKernels).size(), 2);
  EXPECT_EQ(third->records<Kernel>(kKernels).size(), 0);
}

TEST_F(Subscribers, ASecondUnsubscribeLeavesTheNextInThatSlotAlone) {
  std::unique_ptr<Tool> next;
  first->onCompleted = [&] {
    EXPECT_OK(cuptiUnsubscribe(first->handle));
    if (!next) next = Tool::make<2>();
  };
  ASSERT_OK(first->enable(kKernels));
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuptiUnsubscribe(first->handle));
  ASSERT_OK(next->enable(kKernels));
  ASSERT_OK(gpu.spin(0));
  finishAndFlush();
  EXPECT_EQ(next->records<Kernel>(kKernels).size(), 1);
}

TEST_F(Subscribers, EndingInsideABufferCallbackIsDiagnosed) {
  first->bufferSize = 2 * sizeof(Call);
  first->onCompleted = [&] { EXPECT_OK(cuptiUnsubscribe(first->handle)); };
  ASSERT_OK(first->enable(CUPTI_ACTIVITY_KIND_DRIVER));
  for (int i = 0; i < 20; ++i) ASSERT_OK(cuCtxSetCurrent(gpu.context));
  finishAndFlush();
  EXPECT_EQ(diagnosticCount("inside its own buffer callback"), 1);
  EXPECT_EQ(diagnosticCount("gave no buffer"), 0);
}

TEST_F(Subscribers, TwoThatFlushInTheirCallbacksDoNotWaitForEachOther) {
  std::atomic<int> inside = 0;
  for (Tool* tool : {first.get(), second.get()}) {
    tool->onCompleted = [&] {
      if (++inside > 2) return;
      while (inside < 2) std::this_thread::yield();
      EXPECT_OK(cuptiActivityFlushAll(0));
    };
    ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_DRIVER));
  }
  ASSERT_OK(cuCtxSetCurrent(gpu.context));
  std::thread other([&] { EXPECT_OK(cuptiUnsubscribe(first->handle)); });
  EXPECT_OK(cuptiUnsubscribe(second->handle));
  other.join();
  EXPECT_EQ(diagnosticCount("gave up waiting"), 0);
}

TEST_F(Subscribers, ARecordThatWasBegunForOneDoesNotReachTheNextInItsSlot) {
  ASSERT_OK(first->enable(CUPTI_ACTIVITY_KIND_HOST_LAUNCH));
  const CUhostFn replace = [](void* tool) {
    auto& own = *static_cast<std::unique_ptr<Tool>*>(tool);
    own.reset();
    own = Tool::make<2>();
    EXPECT_OK(own->enable(CUPTI_ACTIVITY_KIND_HOST_LAUNCH));
  };
  ASSERT_OK(cuLaunchHostFunc(gpu.stream, replace, &first));
  finishAndFlush();
  EXPECT_EQ(first->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_HOST_LAUNCH).size(), 0);
}

TEST_F(Subscribers, ALoneOneEndsItsRecordsToo) {
  first.reset();
  second.reset();
  const auto lone = Tool::make<2>(false);
  ASSERT_OK(lone->enable(kKernels));
  ASSERT_OK(cuptiUnsubscribe(lone->handle));
  ASSERT_OK(gpu.spin(kSpan));
  finishAndFlush();
  EXPECT_EQ(lone->records<Kernel>(kKernels).size(), 0);
}

TEST_F(Subscribers, FinalizeEndsOnlyALoneOne) {
  uint8_t isRunning = 0;
  ASSERT_OK(cuptiFinalize());
  EXPECT_OK(first->enable(kKernels));
  second.reset();
  ASSERT_OK(cuptiIsTracingSessionRunning(&isRunning));
  EXPECT_EQ(isRunning, 1);
  ASSERT_OK(cuptiFinalize());
  EXPECT_EQ(first->enable(kKernels), CUPTI_ERROR_INVALID_PARAMETER);
  ASSERT_OK(cuptiIsTracingSessionRunning(&isRunning));
  EXPECT_EQ(isRunning, 0);
}

TEST_F(Subscribers, CallsCanBeFiltered) {
  std::array<CUpti_CallbackId, 1> ids{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel};
  CUpti_ActivityApiCbidOptions filter{sizeof filter, ids.data(), ids.size(), 1};
  CUpti_ActivityApiOptions options{sizeof options, &filter};
  CUpti_ActivityConfig config{.structSize = sizeof config, .pKindOptions = &options};
  ASSERT_OK(cuptiActivityEnable_v2(first->handle, CUPTI_ACTIVITY_KIND_DRIVER, &config));
  filter.enable = 0;
  ASSERT_OK(cuptiActivityEnable_v2(second->handle, CUPTI_ACTIVITY_KIND_DRIVER, &config));
  ASSERT_OK(
      cuptiActivityEnableDriverApi_v2(second->handle, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, 0));
  ASSERT_OK(cuptiActivityEnableRuntimeApi_v2(first->handle,
                                             CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 1));
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuMemsetD32(gpu.device, 0, 1));
  finishAndFlush();
  const auto firsts = first->records<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  const auto seconds = second->records<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  ASSERT_EQ(firsts.size(), 1);
  ASSERT_EQ(seconds.size(), 1);
  EXPECT_EQ(firsts[0].cbid, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  EXPECT_EQ(seconds[0].cbid, CUPTI_DRIVER_TRACE_CBID_cuMemsetD32_v2);
  ASSERT_OK(launchThroughRuntime());
  finishAndFlush();
  EXPECT_EQ(first->records<Call>(CUPTI_ACTIVITY_KIND_RUNTIME).size(), 1);
  ids[0] = CUPTI_DRIVER_TRACE_CBID_SIZE;
  EXPECT_EQ(cuptiActivityEnable_v2(first->handle, CUPTI_ACTIVITY_KIND_DRIVER, &config),
            CUPTI_ERROR_INVALID_PARAMETER);
}

TEST_F(Subscribers, AttributesAreEachOnesOwn) {
  ASSERT_OK(first->set(CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  ASSERT_OK(first->set(CUPTI_ACTIVITY_ATTR_ENABLE_ALL_SYNC_RECORDS, uint8_t{0}));
  EXPECT_EQ(first->get(CUPTI_ACTIVITY_ATTR_ENABLE_ALL_SYNC_RECORDS), 0);
  EXPECT_EQ(second->get(CUPTI_ACTIVITY_ATTR_ENABLE_ALL_SYNC_RECORDS), 1);
  EXPECT_EQ(first->set(CUPTI_ACTIVITY_ATTR_ENABLE_HES, uint8_t{1}), CUPTI_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(first->get(CUPTI_ACTIVITY_ATTR_ENABLE_HES), 0);
  for (const Tool* tool : {first.get(), second.get()}) {
    ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_DRIVER));
    ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION));
  }
  ASSERT_OK(gpu.spin(kEndless));
  ASSERT_EQ(cuStreamQuery(gpu.stream), CUDA_ERROR_NOT_READY);
  ASSERT_OK(cuptiActivityFlushAll(0));
  EXPECT_EQ(first->records<Call>(CUPTI_ACTIVITY_KIND_DRIVER).at(0).threadId, gettid());
  EXPECT_EQ(second->records<Call>(CUPTI_ACTIVITY_KIND_DRIVER).at(0).threadId,
            static_cast<uint32_t>(pthread_self()));
  EXPECT_EQ(first->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION).size(), 0);
  EXPECT_EQ(second->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION).size(), 1);
}

TEST_F(Subscribers, ExternalIdsAreEachOnesOwn) {
  constexpr auto kKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
  for (const Tool* tool : {first.get(), second.get()}) {
    ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION));
    ASSERT_OK(tool->enable(kKernels));
  }
  ASSERT_OK(cuptiActivityPushExternalCorrelationId_v2(first->handle, kKind, 7));
  ASSERT_OK(gpu.spin(0));
  uint64_t id = 0;
  EXPECT_EQ(cuptiActivityPopExternalCorrelationId_v2(second->handle, kKind, &id),
            CUPTI_ERROR_QUEUE_EMPTY);
  ASSERT_OK(cuptiActivityPopExternalCorrelationId_v2(first->handle, kKind, &id));
  EXPECT_EQ(id, 7);
  finishAndFlush();
  using Id = CUpti_ActivityExternalCorrelation;
  EXPECT_EQ(first->records<Id>(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION).at(0).externalId, 7);
  EXPECT_EQ(second->records<Id>(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION).size(), 0);
}

TEST_F(Subscribers, EachCountsItsOwnDroppedRecords) {
  first->bufferSize = 0;
  ASSERT_OK(first->enable(kKernels));
  ASSERT_OK(second->enable(kKernels));
  ASSERT_OK(gpu.spin(0));
  finishAndFlush();
  size_t dropped = 0;
  ASSERT_OK(cuptiActivityGetNumDroppedRecords_v2(first->handle, nullptr, 0, &dropped));
  EXPECT_EQ(dropped, 1);
  ASSERT_OK(cuptiActivityGetNumDroppedRecords_v2(second->handle, nullptr, 0, &dropped));
  EXPECT_EQ(dropped, 0);
}

TEST_F(Subscribers, ADumpIsOnlyForTheOneThatAsks) {
  ASSERT_OK(second->enable(CUPTI_ACTIVITY_KIND_CONTEXT));
  ASSERT_OK(cuptiActivityEnableAndDump_v2(first->handle, CUPTI_ACTIVITY_KIND_CONTEXT, nullptr));
  finishAndFlush();
  EXPECT_EQ(first->records<CUpti_ActivityContext4>(CUPTI_ACTIVITY_KIND_CONTEXT).at(0).processId,
            getpid());
  EXPECT_EQ(second->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_CONTEXT).size(), 0);
}

TEST_F(Subscribers, WhatIsEnabledIsListed) {
  ASSERT_OK(first->enable(kKernels));
  ASSERT_OK(second->enable(CUPTI_ACTIVITY_KIND_DRIVER));
  std::array<CUpti_ActivityKind, 2> kinds{};
  uint32_t size = sizeof kinds[0];
  uint32_t count = 0;
  ASSERT_OK(cuptiActivityGetEnabledKinds(nullptr, kinds.data(), &size, &count));
  EXPECT_EQ(count, 2);
  EXPECT_EQ(kinds, (std::array{CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_INVALID}));
  ASSERT_OK(cuptiActivityGetEnabledKinds(first->handle, kinds.data(), &size, &count));
  EXPECT_EQ(std::pair(count, kinds[0]), std::pair(1U, kKernels));
  EXPECT_EQ(cuptiActivityGetEnabledKinds(nullptr, kinds.data(), nullptr, &count),
            CUPTI_ERROR_INVALID_PARAMETER);

  ASSERT_OK(cuptiEnableCallback(1, second->handle, CUPTI_CB_DOMAIN_DRIVER_API, 7));
  CUpti_CallbackId id = 0;
  ASSERT_OK(cuptiGetEnabledCallbacks(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, &id, &size, &count));
  EXPECT_EQ(std::pair(count, id), std::pair(1U, 7U));
  ASSERT_OK(cuptiGetEnabledCallbacks(first->handle, CUPTI_CB_DOMAIN_DRIVER_API, {}, {}, &count));
  EXPECT_EQ(count, 0);
}

TEST_F(Subscribers, SizesFollowTheVersion) {
  const auto sizeIn = [](uint32_t version) {
    size_t size = 0;
    EXPECT_OK(cuptiActivityGetStructSize(kKernels, version, &size));
    return size;
  };
  EXPECT_EQ(sizeIn(130001), sizeof(CUpti_ActivityKernel10));
  EXPECT_EQ(sizeIn(130201), sizeof(CUpti_ActivityKernel11));
  EXPECT_EQ(sizeIn(0), sizeof(CUpti_ActivityKernel13));
  size_t size = 0;
  EXPECT_EQ(cuptiActivityGetStructSize(kKernels, 28, &size), CUPTI_ERROR_NOT_SUPPORTED);
}

TEST_F(Subscribers, ComeAndGoWhileAnotherThreadLaunches) {
  constexpr size_t kLaunches = 3000;
  ASSERT_OK(first->enable(kKernels));
  std::atomic<bool> isDone = false;
  std::thread launcher([&] {
    EXPECT_OK(cuCtxSetCurrent(gpu.context));
    for (size_t i = 0; i < kLaunches; ++i) EXPECT_OK(gpu.spin(0));
    isDone = true;
  });
  while (!isDone) {
    CUpti_SubscriberParams params{.structSize = sizeof params, .allowMultipleSubscribers = 1};
    CUpti_SubscriberHandle handle = nullptr;
    EXPECT_OK(cuptiSubscribe_v2(&handle, nullptr, nullptr, &params));
    EXPECT_OK(cuptiActivityEnable_v2(handle, kKernels, nullptr));
    EXPECT_OK(cuptiUnsubscribe(handle));
  }
  launcher.join();
  finishAndFlush();
  const auto kernels = first->records<Kernel>(kKernels);
  EXPECT_EQ(kernels.size(), kLaunches);
  EXPECT_EQ(std::ranges::count(kernels, 0, [](const Kernel& each) { return each.end; }), 0);
}

}  // namespace
#endif

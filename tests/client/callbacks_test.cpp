#include <algorithm>
#include <stdexcept>

#include "support/fixture.h"

namespace {

using Lines = std::vector<std::string>;

TEST(Callbacks, SecondSubscriberIsRefusedAndNamed) {
  CUpti_SubscriberHandle first = nullptr;
  CUpti_SubscriberHandle second = nullptr;
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> holder{};
  CUpti_SubscriberParams params{CUpti_SubscriberParams_STRUCT_SIZE, "one", holder.data(),
                                holder.size()};
  ASSERT_OK(cuptiSubscribe_v2(&first, nullptr, nullptr, &params));
  EXPECT_EQ(cuptiSubscribe_v2(&second, nullptr, nullptr, &params),
            CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  EXPECT_STREQ(holder.data(), "CUPTI for one");

  ASSERT_OK(cuptiUnsubscribe(first));
  ASSERT_OK(cuptiSubscribe(&second, nullptr, nullptr));
  EXPECT_OK(cuptiUnsubscribe(first));
  EXPECT_OK(cuptiEnableAllDomains(0, second)) << "the old handle did not end the new subscription";
  params.structSize = sizeof(size_t);
  EXPECT_EQ(cuptiSubscribe_v2(&first, nullptr, nullptr, &params), CUPTI_ERROR_INVALID_PARAMETER);
}

TEST(Callbacks, EnablesAreReadBack) {
  const Listener listener(nullptr);
  const auto isOn = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    uint32_t enabled = 2;
    EXPECT_OK(cuptiGetCallbackState(&enabled, listener.handle, domain, id));
    return enabled;
  };
  size_t count = 0;
  CUpti_DomainTable domains = nullptr;
  ASSERT_OK(cuptiSupportedDomains(&count, &domains));
  ASSERT_GE(count, 3);
  ASSERT_OK(cuptiEnableAllDomains(1, listener.handle));
  for (size_t i = 0; i < count; ++i) EXPECT_EQ(isOn(domains[i], 1), 1);

  ASSERT_OK(cuptiEnableDomain(0, listener.handle, CUPTI_CB_DOMAIN_DRIVER_API));
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_DRIVER_API, 2));
  EXPECT_EQ(isOn(CUPTI_CB_DOMAIN_DRIVER_API, 1), 0);
  EXPECT_EQ(isOn(CUPTI_CB_DOMAIN_DRIVER_API, 2), 1);
  EXPECT_EQ(isOn(CUPTI_CB_DOMAIN_RUNTIME_API, 1), 1);
  EXPECT_EQ(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_SIZE),
            CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_SIZE),
            CUPTI_ERROR_INVALID_PARAMETER);
}

TEST(Callbacks, NamesFollowTheHeaders) {
  const char* name = nullptr;
  ASSERT_OK(cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
                                 &name));
  EXPECT_STREQ(name, "cuMemAlloc_v2");
  ASSERT_OK(cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API,
                                 CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, &name));
  EXPECT_STREQ(name, "cudaMalloc_v3020");
  EXPECT_EQ(cuptiGetCallbackName(CUPTI_CB_DOMAIN_RESOURCE, 1, &name),
            CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(name, nullptr);
}

TEST(Callbacks, LaunchFillsEveryField) {
  support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  std::vector<CUpti_CallbackData> seen;
  const Listener listener(
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, [&](const CUpti_CallbackData& data) {
        seen.push_back(data);
        const auto& params = *static_cast<const cuLaunchKernel_params*>(data.functionParams);
        EXPECT_EQ(std::tie(params.f, params.gridDimZ, params.sharedMemBytes, params.hStream),
                  std::tuple(gpu.incrementKernel, 3U, 7U, gpu.stream));
        if (data.callbackSite == CUPTI_API_ENTER) {
          *data.correlationData = 1234;
        } else {
          EXPECT_EQ(*data.correlationData, 1234);
          EXPECT_OK(*static_cast<CUresult*>(data.functionReturnValue));
        }
      });
  ASSERT_OK(cuLaunchKernel(gpu.incrementKernel, 1, 2, 3, 4, 5, 6, 7, gpu.stream, gpu.arguments(),
                           nullptr));

  const Kernel kernel = inbox.kernels().at(0);
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[1].callbackSite, CUPTI_API_EXIT);
  for (const CUpti_CallbackData& data : seen) {
    EXPECT_STREQ(data.functionName, "cuLaunchKernel");
    EXPECT_STREQ(data.symbolName, "increment");
    EXPECT_EQ(data.context, gpu.context);
    EXPECT_EQ(data.contextUid, kernel.contextId);
    EXPECT_EQ(data.correlationId, kernel.correlationId);
  }
}

TEST(Callbacks, DriverCallsNestInRuntimeCalls) {
  ASSERT_OK(launchThroughRuntime());
  Lines lines;
  std::vector<uint32_t> ids;
  const Listener listener(
      [&](CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* raw) {
        const auto& data = *static_cast<const CUpti_CallbackData*>(raw);
        if (data.symbolName == nullptr) return;
        lines.push_back((data.callbackSite == CUPTI_API_ENTER ? ">" : "<") +
                        std::string(data.functionName) + " " + data.symbolName);
        ids.push_back(data.correlationId);
      });
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_RUNTIME_API));
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_DRIVER_API));
  ASSERT_OK(launchThroughRuntime());
  EXPECT_EQ(lines, (Lines{">cudaLaunchKernel spin", ">cuLaunchKernel spin", "<cuLaunchKernel spin",
                          "<cudaLaunchKernel spin"}));
  EXPECT_EQ(std::count(ids.begin(), ids.end(), ids.at(0)), 4);
}

TEST(Callbacks, OurOwnDriverCallsAreNotReported) {
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  int reported = 0;
  const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuEventRecord,
                          [&](const auto& /*data*/) { ++reported; });
  const support::Workspace gpu;
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(inbox.kernels().size(), 1);
  EXPECT_GT(simCallCount("cuEventRecord"), 0);
  EXPECT_EQ(reported, 0);
}

TEST(Callbacks, ContextsAndStreamsAreAnnounced) {
  using Announcement = std::tuple<CUpti_CallbackId, CUcontext, CUstream>;
  std::vector<Announcement> seen;
  ASSERT_OK(cuInit(0));
  const Listener listener(
      [&](CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* raw) {
        const auto& data = *static_cast<const CUpti_ResourceData*>(raw);
        seen.emplace_back(id, data.context, data.resourceHandle.stream);
      });
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE));
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  for (int i = 0; i < 2; ++i) ASSERT_OK(cuDevicePrimaryCtxRetain(&context, 1));
  ASSERT_OK(cuCtxSetCurrent(context));
  ASSERT_OK(cuStreamCreate(&stream, 0));
  ASSERT_OK(cuStreamDestroy(stream));
  ASSERT_OK(cuDevicePrimaryCtxRelease(1));
  EXPECT_EQ(seen.size(), 3) << "it is still retained once";
  ASSERT_OK(cuDevicePrimaryCtxRelease(1));
  EXPECT_EQ(seen, (std::vector<Announcement>{
                      {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context, nullptr},
                      {CUPTI_CBID_RESOURCE_STREAM_CREATED, context, stream},
                      {CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context, stream},
                      {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context, nullptr}}));
}

TEST(Callbacks, AnExceptionReachesTheProgramAndTracingGoesOn) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  bool throws = true;
  const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, [&](const auto& /*data*/) {
    if (throws) throw std::range_error("from the client");
  });
  EXPECT_THROW(gpu.spin(0), std::range_error);
  throws = false;
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(inbox.kernels().size(), 1);
}

TEST(Callbacks, FloatingPointArgumentsReachBothClientAndDriver) {
  const support::Workspace gpu;
  float seen = 0;
  const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuParamSetf, [&](const CUpti_CallbackData& data) {
    seen = static_cast<const cuParamSetf_params*>(data.functionParams)->value;
  });
  EXPECT_EQ(cuParamSetf(gpu.spinKernel, 0, -1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuParamSetf(gpu.spinKernel, 0, 2.5));
  EXPECT_EQ(seen, 2.5);
}

}  // namespace

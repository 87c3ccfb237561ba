// The rarer kinds of record, and the fields that take a question to the driver.
#include <thread>

#include "support/fixture.h"

namespace {

class Kinds : public testing::Test {
 protected:
  CUresult launchWith(CUlaunchAttribute attribute, CUstream stream) {
    const CUlaunchConfig config{4, 1, 1, 1, 1, 1, 0, stream, &attribute, 1};
    return cuLaunchKernelEx(&config, gpu.incrementKernel, gpu.arguments(), nullptr);
  }

  support::Workspace gpu;
  Inbox inbox;
};

TEST_F(Kinds, TheEnvironmentIsSampledWhileItIsEnabled) {
  constexpr auto kKind = CUPTI_ACTIVITY_KIND_ENVIRONMENT;
  const uint64_t began = timestamp();
  Inbox::enable({kKind});
  std::vector<CUpti_ActivityEnvironment> records;
  for (int i = 0; i < 200 && records.size() < 6; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    records = inbox.flushed<CUpti_ActivityEnvironment>(kKind);
  }
  ASSERT_GE(records.size(), 6);
  const auto speed = records[0].data.speed;
  EXPECT_EQ(records[0].environmentKind, CUPTI_ACTIVITY_ENVIRONMENT_SPEED);
  EXPECT_EQ((std::array{speed.smClock, speed.memoryClock, speed.pcieLinkGen, speed.pcieLinkWidth}),
            (std::array{1980U, 2619U, 5U, 16U}));
  EXPECT_EQ(speed.clocksThrottleReasons,
            CUPTI_CLOCKS_THROTTLE_REASON_SW_POWER_CAP | CUPTI_CLOCKS_THROTTLE_REASON_UNKNOWN);
  EXPECT_EQ(records[1].data.temperature.gpuTemperature, 41);
  EXPECT_EQ(records[2].data.power.power, 120'000);
  EXPECT_EQ(records[2].data.power.powerLimit, 700'000);
  EXPECT_EQ(records[3].environmentKind, CUPTI_ACTIVITY_ENVIRONMENT_SPEED) << "it has no fan";
  EXPECT_GE(records[0].timestamp, began);

  ASSERT_OK(cuptiActivityDisable(kKind));
  const uint64_t ended = timestamp();
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  EXPECT_LE(inbox.flushed<CUpti_ActivityEnvironment>(kKind).back().timestamp, ended);
}

TEST_F(Kinds, AFunctionIsReportedOnceWithItsModule) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_FUNCTION, CUPTI_ACTIVITY_KIND_MODULE});
  CUmodule module = nullptr;
  CUfunction again = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, tracecup::demo::kKernels));
  ASSERT_OK(cuModuleGetFunction(&again, module, "increment"));
  for (CUfunction function : {again, gpu.incrementKernel, again})
    ASSERT_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, gpu.stream, gpu.arguments(), nullptr));
  const auto functions = inbox.flushed<CUpti_ActivityFunction>(CUPTI_ACTIVITY_KIND_FUNCTION);
  const auto modules = inbox.delivered<CUpti_ActivityModule>(CUPTI_ACTIVITY_KIND_MODULE);
  ASSERT_EQ(functions.size(), 2);
  EXPECT_STREQ(functions[0].name, "increment");
  EXPECT_EQ(functions[0].moduleId, modules.at(0).id);
  EXPECT_EQ(functions[0].contextId, modules[0].contextId);
  EXPECT_NE(functions[1].moduleId, functions[0].moduleId);
  EXPECT_NE(functions[1].id, functions[0].id);
}

TEST_F(Kinds, DeviceAttributesAreTheDrivers) {
  ASSERT_OK(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE));
  const auto records =
      inbox.flushed<CUpti_ActivityDeviceAttribute>(CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE);
  EXPECT_GT(records.size(), 20);
  for (const auto& record : records) {
    int value = -1;
    ASSERT_OK(cuDeviceGetAttribute(&value, record.attribute.cu, record.deviceId));
    EXPECT_EQ(record.value.vInt32, value);
  }
}

TEST_F(Kinds, LoadingPtxIsACompilation) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_JIT, CUPTI_ACTIVITY_KIND_DRIVER});
  CUmodule module = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, tracecup::demo::kKernels));
  ASSERT_NE(cuModuleLoad(&module, "/no/such/file"), CUDA_SUCCESS);
  const auto records = inbox.flushed<CUpti_ActivityJit>(CUPTI_ACTIVITY_KIND_JIT);
  const Call call = inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER).at(0);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].correlationId, call.correlationId);
  EXPECT_TRUE(
      std::ranges::is_sorted(std::array{call.start, records[0].start, records[0].end, call.end}));
}

TEST_F(Kinds, AKernelHasItsCachePreferenceAndItsClusterLimits) {
  ASSERT_OK(cuFuncSetCacheConfig(gpu.incrementKernel, CU_FUNC_CACHE_PREFER_L1));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  for (const unsigned width : {2, 4, 2}) {
    cluster.value.clusterDim = {width, 1, 1};
    ASSERT_OK(launchWith(cluster, gpu.stream));
  }
  EXPECT_EQ(simCallCount("cuOccupancyMaxActiveClusters"), 2);
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuFuncSetCacheConfig(gpu.spinKernel, CU_FUNC_CACHE_PREFER_SHARED));
  ASSERT_OK(gpu.spin(0));
  std::vector<std::array<uint32_t, 3>> found;
  for (const Kernel& each : inbox.kernels())
    found.push_back(
        {each.cacheConfig.config.requested, each.maxPotentialClusterSize, each.maxActiveClusters});
  EXPECT_EQ(found, (decltype(found){{2, 8, 66}, {2, 8, 33}, {2, 8, 66}, {0, 0, 0}, {1, 0, 0}}));
}

#if TRACECUP_HAS(CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED)
TEST_F(Kinds, AStreamsNewAttributeIsAnnounced) {
  std::vector<std::pair<CUstream, size_t>> changes;
  const Listener listener([&](CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
    const auto& change = *static_cast<const CUpti_StreamAttrData*>(
        static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
    changes.emplace_back(change.stream, change.value->accessPolicyWindow.num_bytes);
  });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED));
  const CUstreamAttrValue value{.accessPolicyWindow{.num_bytes = 64}};
  simFail("cuStreamSetAttribute", CUDA_ERROR_INVALID_VALUE, 1);
  for (int i = 0; i < 2; ++i)
    cuStreamSetAttribute(gpu.stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value);
  EXPECT_EQ(changes, (decltype(changes){{gpu.stream, 64}}));
}
#endif

#if TRACECUP_HAS_NEWEST_CUPTI
CUcontext createGreenContext(unsigned multiprocessors) {
  CUdevResource share{.type = CU_DEV_RESOURCE_TYPE_SM, .sm{multiprocessors}};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  EXPECT_OK(cuDevResourceGenerateDesc(&description, &share, 1));
  EXPECT_OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  EXPECT_OK(cuCtxFromGreenCtx(&context, green));
  return context;
}

uint32_t idOfContext(CUcontext context) {
  uint32_t id = 0;
  EXPECT_OK(cuptiGetContextId(context, &id));
  return id;
}

TEST_F(Kinds, AGreenContextHasItsShare) {
  CUcontext primary = nullptr;
  ASSERT_OK(cuDevicePrimaryCtxRetain(&primary, 0));
  Inbox::enable({CUPTI_ACTIVITY_KIND_GREEN_CONTEXT});
  CUcontext green = createGreenContext(16);
  const auto records =
      inbox.flushed<CUpti_ActivityGreenContext3>(CUPTI_ACTIVITY_KIND_GREEN_CONTEXT);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].contextId, idOfContext(green));
  EXPECT_EQ(records[0].parentContextId, idOfContext(primary));
  EXPECT_EQ(records[0].numMultiprocessors, 16);
  EXPECT_EQ(records[0].numTpcs, 8);
}

TEST_F(Kinds, AGreenStreamIsTracedWhereOnlyTheNewerCallGivesItsContext) {
  CUcontext green = createGreenContext(16);
  ASSERT_OK(cuCtxSetCurrent(green));
  simFail("cuStreamGetCtx", CUDA_ERROR_NOT_SUPPORTED, 1000);
  CUstream stream = nullptr;
  ASSERT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(kSpan, stream));
  EXPECT_EQ(inbox.kernels().at(0).contextId, idOfContext(green));
}

TEST_F(Kinds, AKernelHasItsStreamsPriorityOrItsOwn) {
  CUstream urgent = nullptr;
  ASSERT_OK(cuStreamCreateWithPriority(&urgent, CU_STREAM_NON_BLOCKING, -2));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(0, urgent));
  ASSERT_OK(launchWith({.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value{.priority = -1}}, urgent));
  ASSERT_OK(cuCtxSynchronize());
  const auto kernels = inbox.flushed<CUpti_ActivityKernel11>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  EXPECT_EQ(kernels.at(0).priority, -2);
  EXPECT_EQ(kernels.at(1).priority, -1);
}

TEST_F(Kinds, AHostFunctionHasItsTimesAndItsThread) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_HOST_LAUNCH, CUPTI_ACTIVITY_KIND_DRIVER});
  std::array<uint64_t, 2> ranAt{};
  const CUhostFn function = [](void* time) { *static_cast<uint64_t*>(time) = timestamp(); };
  const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc, [&](const auto& data) {
    EXPECT_EQ(static_cast<const cuLaunchHostFunc_params*>(data.functionParams)->fn, function);
  });
  ASSERT_OK(cuLaunchHostFunc(gpu.stream, function, &ranAt.at(0)));
  ASSERT_OK(cuLaunchHostFunc_v2(gpu.stream, function, &ranAt.at(1), 0));
  ASSERT_OK(cuCtxSynchronize());
  const auto records = inbox.flushed<CUpti_ActivityHostLaunch>(CUPTI_ACTIVITY_KIND_HOST_LAUNCH);
  const auto calls = inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  ASSERT_EQ(records.size(), 2);
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_TRUE(std::ranges::is_sorted(std::array{records[i].start, ranAt[i], records[i].end}));
    EXPECT_EQ(records[i].correlationId, calls.at(i).correlationId);
    EXPECT_EQ(records[i].threadId, calls[i].threadId) << "the simulated driver runs it at once";
  }

  // A captured one runs in every launch of its graph.
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  ASSERT_OK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ASSERT_OK(cuLaunchHostFunc(gpu.stream, function, &ranAt.at(0)));
  ASSERT_OK(cuStreamEndCapture(gpu.stream, &graph));
  ASSERT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; ++i) ASSERT_OK(cuGraphLaunch(executable, gpu.stream));
  EXPECT_GT(ranAt[0], ranAt[1]);
  EXPECT_EQ(inbox.flushed<CUpti_Activity>(CUPTI_ACTIVITY_KIND_HOST_LAUNCH).size(), 2);
}

TEST_F(Kinds, AnEventHasItsTimeForTheClientThatAsks) {
  constexpr auto kKind = CUPTI_ACTIVITY_KIND_CUDA_EVENT;
  Inbox::enable({kKind, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(cuptiActivityEnableCudaEventDeviceTimestamps(1));
  TracecupClient second = 0;
  ASSERT_OK(tracecupCreateClient(&second));
  ASSERT_OK(tracecupSetCurrentClient(second, nullptr));
  Inbox other;
  Inbox::enable({kKind});
  CUevent event = nullptr;
  ASSERT_OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(cuEventRecord(event, gpu.stream));
  ASSERT_OK(gpu.spin(kBacklog));
  ASSERT_OK(cuCtxSynchronize());
  const auto untimed = other.flushed<CUpti_ActivityCudaEvent3>(kKind);
  ASSERT_OK(tracecupSetCurrentClient(TRACECUP_CLASSIC_CLIENT, nullptr));
  const auto kernels = inbox.kernels();
  const auto timed = inbox.delivered<CUpti_ActivityCudaEvent3>(kKind);
  ASSERT_EQ(timed.size(), 1);
  ASSERT_EQ(untimed.size(), 1);
  EXPECT_NEAR(timed[0].deviceTimestamp, kernels.at(0).end, 0.3 * kBacklog);
  EXPECT_EQ(timed[0].cudaEventSyncId, untimed[0].cudaEventSyncId);
  EXPECT_EQ(untimed[0].deviceTimestamp, 0);
}

TEST_F(Kinds, AnEventKeepsTheIdThatWasAskedFor) {
  std::array<CUevent, 2> events{};
  std::array<uint32_t, 2> ids{};
  for (size_t i = 0; i < 2; ++i) {
    ASSERT_OK(cuEventCreate(&events.at(i), 0));
    ASSERT_OK(cuptiGetCudaEventId(events.at(i), &ids.at(i)));
  }
  Inbox::enable({CUPTI_ACTIVITY_KIND_CUDA_EVENT});
  ASSERT_OK(cuEventRecord(events[1], gpu.stream));
  EXPECT_NE(ids[0], ids[1]);
  EXPECT_EQ(inbox.flushed<CUpti_ActivityCudaEvent3>(CUPTI_ACTIVITY_KIND_CUDA_EVENT).at(0).eventId,
            ids[1]);
}

TEST_F(Kinds, TheNewestCopiesHaveRecords) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_DRIVER});
  const auto pinned = reinterpret_cast<CUdeviceptr>(gpu.pinned);
  ASSERT_OK(cuMemcpyWithAttributesAsync(gpu.device, pinned, 24, nullptr, gpu.stream));
  CUDA_MEMCPY3D_BATCH_OP box{.src{CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr{gpu.device}}},
                             .dst{CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr{pinned}}},
                             .extent{40, 1, 1}};
  ASSERT_OK(cuMemcpy3DWithAttributesAsync(&box, 0, gpu.stream));
  CUDA_FABRIC_COPY_BATCH_OP far{
      {CU_FABRIC_COPY_OPERAND_TYPE_POINTER, {.ptr{gpu.device}}},
      {CU_FABRIC_COPY_OPERAND_TYPE_LOGICAL_ENDPOINT, {.le{1, gpu.device + 64}}},
      56};
  ASSERT_OK(cuFabricCpyBatchAsync(1, &far, 0, gpu.stream));
  ASSERT_OK(cuCtxSynchronize());
  std::vector<std::pair<int, uint64_t>> found;
  for (const auto& copy : inbox.flushed<CUpti_ActivityMemcpy7>(CUPTI_ACTIVITY_KIND_MEMCPY))
    found.emplace_back(copy.copyKind, copy.bytes);
  EXPECT_EQ(found, (decltype(found){{CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 24},
                                    {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 40},
                                    {CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, 56}}));
  EXPECT_EQ(inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER).size(), 3)
      << "the fabric's has no id";
  EXPECT_EQ(diagnosticCount("not traced"), 0);
}
#endif

}  // namespace

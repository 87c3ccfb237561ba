// What the conformance scenarios cannot show: several devices, several clients and limits.
#include <algorithm>
#include <fstream>

#include "support/fixture.h"
#include "support/memories.h"

namespace {

TEST(Resources, EveryDeviceHasARecord) {
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DEVICE});
  ASSERT_OK(cuInit(0));
  const auto devices = inbox.flushed<CUpti_ActivityDevice5>(CUPTI_ACTIVITY_KIND_DEVICE);
  ASSERT_EQ(devices.size(), 2);
  EXPECT_EQ(devices[1].id, 1);
  EXPECT_EQ(devices[1].uuid.bytes[3], '1');
  for (const auto& device : devices) std::free(const_cast<char*>(device.name));
}

TEST(Resources, DeviceQueriesDoNotStartTheDriver) {
  int support = 0;
  EXPECT_EQ(cuptiDeviceSupported(0, &support), CUPTI_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(simCallCount("cuInit"), 0);
}

TEST(Resources, ADumpGoesOnlyToTheClientThatAsks) {
  const support::Workspace gpu;
  Inbox classic;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONTEXT});
  TracecupClient second = 0;
  ASSERT_OK(tracecupCreateClient(&second));
  ASSERT_OK(tracecupSetCurrentClient(second, nullptr));
  Inbox own;
  ASSERT_OK(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONTEXT));
  EXPECT_EQ(own.flushed<CUpti_ActivityContext3>(CUPTI_ACTIVITY_KIND_CONTEXT).size(), 1);
  ASSERT_OK(tracecupSetCurrentClient(TRACECUP_CLASSIC_CLIENT, nullptr));
  EXPECT_TRUE(classic.flushed<CUpti_ActivityContext3>(CUPTI_ACTIVITY_KIND_CONTEXT).empty());
}

TEST(Resources, ChoicesForContextsAreLimitedAndEndWithThem) {
  ASSERT_OK(cuInit(0));
  CUcontext context = nullptr;
  const auto createAndEnable = [&] {
    EXPECT_OK(cuCtxCreate(&context, nullptr, 0, 0));
    return cuptiActivityEnableContext(context, CUPTI_ACTIVITY_KIND_MEMSET);
  };
  for (int i = 0; i < 128; ++i) ASSERT_OK(createAndEnable());
  CUcontext last = context;
  EXPECT_EQ(createAndEnable(), CUPTI_ERROR_MAX_LIMIT_REACHED);
  ASSERT_OK(cuCtxDestroy(last));
  EXPECT_OK(createAndEnable());
}

TEST(Resources, ACallFollowsTheChoiceOfTheContextThatIsCurrent) {
  const support::Workspace chosen(0);
  Inbox inbox;
  ASSERT_OK(cuptiActivityEnableContext(chosen.context, CUPTI_ACTIVITY_KIND_DRIVER));
  ASSERT_OK(cuCtxSetCurrent(nullptr));
  const support::Workspace other(1);
  const auto calls = inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  ASSERT_EQ(calls.size(), 1);
  EXPECT_EQ(calls[0].cbid, CUPTI_DRIVER_TRACE_CBID_cuCtxSetCurrent);
}

TEST(Resources, AStreamsRecordHasTheIdThatItsWorkHas) {
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_STREAM, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const support::Workspace gpu;
  ASSERT_OK(gpu.spin(0, nullptr));
  ASSERT_OK(gpu.spin(0));
  const auto kernels = inbox.kernels();
  const auto streams = inbox.delivered<CUpti_ActivityStream>(CUPTI_ACTIVITY_KIND_STREAM);
  ASSERT_EQ(kernels.size(), 2);
  ASSERT_EQ(streams.size(), 2);
  for (size_t i = 0; i < 2; ++i) EXPECT_EQ(streams[i].streamId, kernels[i].streamId);
}

TEST(Resources, TheCubinIsTheOneForThisGpuAndOutlivesItsImage) {
  const support::Workspace gpu;
  std::vector<CUpti_ModuleResourceData> modules;
  const Listener listener([&](auto /*domain*/, auto /*id*/, const void* data) {
    const void* descriptor = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    modules.push_back(*static_cast<const CUpti_ModuleResourceData*>(descriptor));
  });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_LOADED));
  std::ifstream file(support::variablesFatBinary(), std::ios::binary);
  std::vector<char> image(std::istreambuf_iterator<char>(file), {});
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  ASSERT_OK(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  std::fill(image.begin(), image.end(), 0);
  ASSERT_OK(cuLibraryGetModule(&module, library));

  ASSERT_EQ(modules.size(), 1);
  const std::string cubin(modules[0].pCubin, modules[0].cubinSize);
  EXPECT_NE(cubin.find("-arch sm_90"), std::string::npos);
  // The same cubin, loaded as it is.
  ASSERT_OK(cuModuleLoadData(&module, cubin.data()));
  ASSERT_EQ(modules.size(), 2);
  EXPECT_EQ(std::string(modules[1].pCubin, modules[1].cubinSize), cubin);
}

TEST(Resources, EachClientChoosesItsKindOfKernelRecord) {
  const support::Workspace gpu;
  Inbox classic;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  TracecupClient second = 0;
  ASSERT_OK(tracecupCreateClient(&second));
  ASSERT_OK(tracecupSetCurrentClient(second, nullptr));
  Inbox own;
  Inbox::enable({CUPTI_ACTIVITY_KIND_KERNEL});
  ASSERT_OK(gpu.spin(kMillisecond));
  ASSERT_OK(cuCtxSynchronize());
  const auto serial = own.flushed<Kernel>(CUPTI_ACTIVITY_KIND_KERNEL);
  ASSERT_OK(tracecupSetCurrentClient(TRACECUP_CLASSIC_CLIENT, nullptr));
  const auto concurrent = classic.kernels();
  ASSERT_EQ(serial.size(), 1);
  ASSERT_EQ(concurrent.size(), 1);
  EXPECT_EQ(serial[0].end - serial[0].start, concurrent[0].end - concurrent[0].start);
}

TEST(Resources, AFailedFreeLeavesTheMemoryKnown) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMORY2});
  simFail("cuMemFree_v2", CUDA_ERROR_INVALID_VALUE, 1);
  EXPECT_EQ(cuMemFree(gpu.device), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemFree(gpu.device));
  const auto records = inbox.flushed<CUpti_ActivityMemory4>(CUPTI_ACTIVITY_KIND_MEMORY2);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].bytes, gpu.kBytes);
}

TEST(Detaching, EndsAContextOnlyOnceEveryAttachmentIsUndone) {
  ASSERT_OK(cuInit(0));
  int ends = 0;
  const Listener listener([&](CUpti_CallbackDomain, CUpti_CallbackId, const void*) { ++ends; });
  ASSERT_OK(cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  CUcontext context = nullptr;
  ASSERT_OK(cuCtxCreate(&context, nullptr, 0, 0));
  ASSERT_OK(cuCtxAttach(&context, 0));
  ASSERT_OK(cuCtxDetach(context));
  EXPECT_EQ(ends, 0);
  ASSERT_OK(cuCtxDetach(context));
  EXPECT_EQ(ends, 1);
}

}  // namespace

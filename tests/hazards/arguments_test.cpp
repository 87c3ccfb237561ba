// Bad and unusual arguments, to CUPTI and to CUDA.
#include <cupti_checkpoint.h>

#include "hazards.h"

namespace {

constexpr CUptiResult kInvalid = CUPTI_ERROR_INVALID_PARAMETER;
constexpr auto kDriverApi = CUPTI_CB_DOMAIN_DRIVER_API;

TEST(AnyDriver, EveryValidCallbackIdCanBeEnabled) {
  const Listener listener(nullptr);
  const std::map<CUpti_CallbackDomain, uint32_t> sizes {
    {kDriverApi, CUPTI_DRIVER_TRACE_CBID_SIZE},
        {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE},
        {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_SIZE},
        {CUPTI_CB_DOMAIN_SYNCHRONIZE, CUPTI_CBID_SYNCHRONIZE_SIZE},
        {CUPTI_CB_DOMAIN_NVTX, CUPTI_CBID_NVTX_SIZE},
#if TRACECUP_HAS(CUPTI_CB_DOMAIN_STATE)
        {CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_SIZE},
#endif
  };
  for (const auto& [domain, size] : sizes) {
    for (uint32_t id = 1; id < size; ++id) {
      uint32_t isEnabled = 0;
      ASSERT_OK(cuptiEnableCallback(1, listener.handle, domain, id));
      ASSERT_OK(cuptiGetCallbackState(&isEnabled, listener.handle, domain, id));
      ASSERT_EQ(isEnabled, 1);
      ASSERT_OK(cuptiEnableCallback(0, listener.handle, domain, id));
    }
    EXPECT_EQ(cuptiEnableCallback(1, listener.handle, domain, size), kInvalid);
  }
}

TEST(AnyDriver, NullPointersGetTheDocumentedError) {
  using namespace NV::Cupti::Checkpoint;
  const support::Workspace gpu;
  const Listener listener(nullptr);
  constexpr auto kAttribute = CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE;
  size_t size = sizeof size;
  uint32_t id = 0;
  uint64_t wideId = 0;
  uint8_t buffer = 0;
  CUpti_Activity* record = nullptr;
  CUpti_DomainTable table = nullptr;
  TracecupSupport support{};
  const std::vector<CUptiResult> results{
      cuptiActivityGetAttribute(kAttribute, nullptr, &size),
      cuptiActivityGetAttribute(kAttribute, &size, nullptr),
      cuptiActivitySetAttribute(kAttribute, nullptr, &size),
      cuptiActivitySetAttribute(kAttribute, &size, nullptr),
      cuptiActivityGetNextRecord(nullptr, 8, &record),
      cuptiActivityGetNextRecord(&buffer, 1, nullptr),
      cuptiActivityGetNumDroppedRecords(nullptr, 0, nullptr),
      cuptiActivityRegisterCallbacks(nullptr, nullptr),
      cuptiActivityRegisterTimestampCallback(nullptr),
      cuptiCheckpointFree(nullptr),
      cuptiCheckpointRestore(nullptr),
      cuptiCheckpointSave(nullptr),
      cuptiComputeCapabilitySupported(9, 0, nullptr),
      cuptiDeviceSupported(0, nullptr),
      cuptiDeviceVirtualizationMode(0, nullptr),
      cuptiEnableAllDomains(1, nullptr),
      cuptiEnableCallback(1, nullptr, kDriverApi, 1),
      cuptiEnableDomain(1, nullptr, kDriverApi),
      cuptiGetCallbackName(kDriverApi, 1, nullptr),
      cuptiGetCallbackState(nullptr, listener.handle, kDriverApi, 1),
      cuptiGetCallbackState(&id, nullptr, kDriverApi, 1),
      cuptiGetContextId(gpu.context, nullptr),
      cuptiGetDeviceId(gpu.context, nullptr),
      cuptiGetErrorMessage(CUPTI_SUCCESS, nullptr),
      cuptiGetGraphExecId(nullptr, &id),
      cuptiGetGraphId(nullptr, &id),
      cuptiGetGraphNodeId(nullptr, &wideId),
      cuptiGetResultString(CUPTI_SUCCESS, nullptr),
      cuptiGetStreamId(gpu.context, gpu.stream, nullptr),
      cuptiGetStreamIdEx(gpu.context, gpu.stream, 0, nullptr),
      cuptiGetThreadIdType(nullptr),
      cuptiGetTimestamp(nullptr),
      cuptiGetVersion(nullptr),
      cuptiSubscribe(nullptr, nullptr, nullptr),
      cuptiSubscribe_v2(nullptr, nullptr, nullptr, nullptr),
      cuptiSupportedDomains(nullptr, &table),
      cuptiSupportedDomains(&size, nullptr),
      cuptiUnsubscribe(nullptr),
      tracecupCreateClient(nullptr),
      tracecupGetDiagnostic(0, nullptr),
      tracecupGetDiagnosticId(0, nullptr),
      tracecupGetSupport(nullptr, &support),
      tracecupGetSupport("cuptiSubscribe", nullptr)};
  for (size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i], kInvalid) << i;
}

TEST(AnyDriver, EnumsOutOfRangeGetTheDocumentedError) {
  const support::Workspace gpu;
  const Listener listener(nullptr);
  size_t size = sizeof size;
  uint32_t state = 0;
  const char* name = nullptr;
  int support = 0;
  for (const int wild : {5000, INT32_MAX}) {
    const auto kind = static_cast<CUpti_ActivityKind>(wild);
    const auto domain = static_cast<CUpti_CallbackDomain>(wild);
    const auto attribute = static_cast<CUpti_ActivityAttribute>(wild);
    const auto external = static_cast<CUpti_ExternalCorrelationKind>(wild);
    EXPECT_EQ(cuptiActivityEnable(kind), CUPTI_ERROR_NOT_COMPATIBLE);
    EXPECT_EQ(cuptiActivityEnableAndDump(kind), CUPTI_ERROR_NOT_COMPATIBLE);
    EXPECT_EQ(cuptiActivityEnableContext(gpu.context, kind), CUPTI_ERROR_NOT_COMPATIBLE);
    EXPECT_OK(cuptiActivityDisable(kind) | cuptiActivityDisableContext(gpu.context, kind));
    EXPECT_EQ(cuptiSetThreadIdType(static_cast<CUpti_ActivityThreadIdType>(wild)),
              CUPTI_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(cuptiDeviceSupported(wild, &support), CUPTI_ERROR_INVALID_DEVICE);
    const std::vector<CUptiResult> results{
        cuptiActivityEnableDriverApi(wild, 1),
        cuptiActivityEnableRuntimeApi(wild, 1),
        cuptiActivityGetAttribute(attribute, &size, &size),
        cuptiActivitySetAttribute(attribute, &size, &size),
        cuptiActivityPushExternalCorrelationId(external, 1),
        cuptiActivityPopExternalCorrelationId(external, nullptr),
        cuptiEnableCallback(1, listener.handle, domain, 1),
        cuptiEnableDomain(1, listener.handle, domain),
        cuptiGetCallbackName(domain, 1, &name),
        cuptiGetCallbackName(kDriverApi, wild, &name),
        cuptiGetCallbackState(&state, listener.handle, domain, 1),
        cuptiGetResultString(static_cast<CUptiResult>(wild), &name)};
    for (size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i], kInvalid) << i;
  }
}

TEST(AnyDriver, StaleSubscribersShortStructsAndDamagedBuffersGetTheDocumentedError) {
  using namespace NV::Cupti::Checkpoint;
  CUpti_SubscriberHandle stale = nullptr;
  CUpti_SubscriberParams shortParams{sizeof(size_t)};
  EXPECT_EQ(cuptiSubscribe_v2(&stale, nullptr, nullptr, &shortParams), kInvalid);
  ASSERT_OK(cuptiSubscribe(&stale, nullptr, nullptr));
  ASSERT_OK(cuptiUnsubscribe(stale));
  const Listener successor(nullptr);
  EXPECT_EQ(cuptiEnableAllDomains(1, stale), kInvalid);

  CUpti_Checkpoint checkpoint{sizeof(size_t)};
  EXPECT_EQ(cuptiCheckpointSave(&checkpoint), kInvalid);
  checkpoint = {.structSize = CUpti_Checkpoint_STRUCT_SIZE, .pPriv = &checkpoint};
  EXPECT_EQ(cuptiCheckpointRestore(&checkpoint), kInvalid);

  std::array<uint64_t, 4> cutShort{kKernels};
  auto* buffer = reinterpret_cast<uint8_t*>(cutShort.data());
  CUpti_Activity* record = nullptr;
  EXPECT_EQ(cuptiActivityGetNextRecord(buffer, sizeof cutShort, &record), CUPTI_ERROR_INVALID_KIND);
  record = reinterpret_cast<CUpti_Activity*>(&checkpoint);
  EXPECT_EQ(cuptiActivityGetNextRecord(buffer, sizeof cutShort, &record), kInvalid);
}

// The real driver does not promise to recognise a handle that it has freed.
TEST(Simulated, DestroyedContextsAndStreamsGetTheDocumentedError) {
  const support::Workspace gpu;
  CUcontext context = nullptr;
  uint32_t id = 0;
  ASSERT_OK(cuCtxCreate(&context, nullptr, 0, 0));
  ASSERT_OK(cuCtxDestroy(context));
  ASSERT_OK(cuStreamDestroy(gpu.stream));
  EXPECT_EQ(cuptiGetContextId(context, &id), CUPTI_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuptiActivityEnableContext(context, kKernels), CUPTI_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuptiGetDeviceId(context, &id), CUPTI_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuptiGetStreamId(gpu.context, gpu.stream, &id), CUPTI_ERROR_INVALID_STREAM);
}

TEST(AnyDriver, AFailedCallGivesItsOwnErrorAndOnlyAnApiRecord) {
  const support::Workspace gpu;
  const Counter counter(gpu);
  const auto failures = [&] {
    return std::vector<uint32_t>{
        counter.add(2048),
        counter.add(0),
        cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, counter.stream, nullptr, nullptr),
        cuLaunchKernel(gpu.spinKernel, 1, 1, 1, 1, 1, 1, 0, counter.stream, nullptr, nullptr),
        cuLaunchKernelEx(nullptr, gpu.spinKernel, nullptr, nullptr),
        cuGraphLaunch(nullptr, counter.stream),
        cuMemcpy2DAsync(nullptr, counter.stream),
        cuMemcpyDtoDAsync(0, gpu.device, 8, counter.stream),
        cuMemsetD8Async(0, 0, 8, counter.stream)};
  };
  const std::vector<uint32_t> untraced = failures();
  EXPECT_EQ(std::count(untraced.begin(), untraced.end(), 0), 0);

  Inbox inbox;
  Inbox::enable({kKernels, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET});
  for (int i = 0; i < 30; ++i) ASSERT_OK(counter.add());  // So that stamps time the stream.
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  EXPECT_EQ(failures(), untraced);
  std::vector<uint32_t> recorded;
  for (const Call& call : inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER))
    recorded.push_back(call.returnValue);
  EXPECT_EQ(recorded, untraced);
  EXPECT_EQ(inbox.kernels().size(), 30);
  EXPECT_TRUE(inbox.delivered<CUpti_Activity>(CUPTI_ACTIVITY_KIND_MEMCPY).empty());
  EXPECT_TRUE(inbox.delivered<CUpti_Activity>(CUPTI_ACTIVITY_KIND_MEMSET).empty());
}

#if TRACECUP_HAS(cuCtxSynchronize_v2_params)
TEST(AnyDriver, EachVersionOfAFunctionKeepsItsSignature) {
  const support::Workspace gpu;
  std::vector<std::string> calls;
  const Listener listener([&](CUpti_CallbackDomain, CUpti_CallbackId id, const void* data) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (call.callbackSite == CUPTI_API_ENTER) calls.emplace_back(call.functionName);
    if (id != CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2) return;
    EXPECT_EQ(static_cast<const cuCtxSynchronize_v2_params*>(call.functionParams)->ctx,
              gpu.context);
  });
  std::array<void*, 2> versions{};
  ASSERT_OK(cuGetProcAddress("cuCtxSynchronize", &versions[0], 12000, 0, nullptr));
  ASSERT_OK(cuGetProcAddress("cuCtxSynchronize", &versions[1], 13000, 0, nullptr));
  ASSERT_OK(cuCtxSetCurrent(nullptr));
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, kDriverApi));
  // Only the newer one reads its argument.
  using Synchronize = CUresult (*)(CUcontext);
  EXPECT_EQ(reinterpret_cast<Synchronize>(versions[0])(gpu.context), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(reinterpret_cast<Synchronize>(versions[1])(gpu.context));
  EXPECT_EQ(calls, (std::vector<std::string>{"cuCtxSynchronize", "cuCtxSynchronize_v2"}));
}
#endif

}  // namespace

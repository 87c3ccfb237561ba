#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "support/fixture.h"

namespace {

std::vector<CUpti_CallbackId> idsOf(const std::vector<Call>& calls) {
  std::vector<CUpti_CallbackId> ids(calls.size());
  std::transform(calls.begin(), calls.end(), ids.begin(),
                 [](const Call& call) { return call.cbid; });
  return ids;
}

TEST(ApiRecords, OnlyOutermostCallsAreRecorded) {
  ASSERT_OK(launchThroughRuntime());
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                 CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const uint64_t before = timestamp();
  ASSERT_OK(launchThroughRuntime());
  ASSERT_EQ(launchThroughRuntime(4096), cudaErrorInvalidValue);
  const uint64_t after = timestamp();
  const auto kernels = inbox.kernels();
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME));
  ASSERT_OK(launchThroughRuntime());

  const auto calls = inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_RUNTIME);
  ASSERT_EQ(idsOf(calls),
            std::vector<CUpti_CallbackId>(2, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
  EXPECT_TRUE(before <= calls[0].start && calls[0].start <= calls[0].end && calls[1].end <= after);
  EXPECT_EQ(calls[1].returnValue, cudaErrorInvalidValue);
  ASSERT_EQ(kernels.size(), 1) << "a failed launch has no GPU record";
  EXPECT_EQ(kernels[0].correlationId, calls[0].correlationId);
  EXPECT_EQ(idsOf(inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER)),
            std::vector<CUpti_CallbackId>{CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize});
}

TEST(ApiRecords, SingleFunctionsCanBeSwitched) {
  ASSERT_OK(launchThroughRuntime());
  Inbox inbox;
  int number = 0;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  ASSERT_OK(cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount, 0));
  ASSERT_OK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaRuntimeGetVersion_v3020, 1));
  ASSERT_OK(cuDeviceGetCount(&number));
  ASSERT_OK(cuDriverGetVersion(&number));
  ASSERT_OK(cudaRuntimeGetVersion(&number));
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(idsOf(inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER)),
            std::vector<CUpti_CallbackId>{CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion});
  EXPECT_EQ(idsOf(inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_RUNTIME)),
            std::vector<CUpti_CallbackId>{CUPTI_RUNTIME_TRACE_CBID_cudaRuntimeGetVersion_v3020});
}

TEST(ApiRecords, ThreadIdFollowsTheChosenType) {
  ASSERT_OK(cuInit(0));
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  ASSERT_OK(cuInit(0));
  ASSERT_OK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  ASSERT_OK(cuInit(0));
  CUpti_ActivityThreadIdType type{};
  ASSERT_OK(cuptiGetThreadIdType(&type));
  EXPECT_EQ(type, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  const auto calls = inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  EXPECT_EQ(calls.at(0).threadId, static_cast<uint32_t>(pthread_self()));
  EXPECT_EQ(calls.at(1).threadId, gettid());
  EXPECT_EQ(calls.at(1).processId, getpid());
}

TEST(ExternalIds, PrecedeTheirRecordsInEveryBuffer) {
  constexpr auto kKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
  const support::Workspace gpu;
  Inbox inbox;
  inbox.bufferSize = 1000;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
  ASSERT_OK(cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 1));
  for (uint64_t id = 0; id < 40; ++id) {
    ASSERT_OK(cuptiActivityPushExternalCorrelationId(kKind, id));
    ASSERT_OK(gpu.spin(100 * kMicrosecond));
    ASSERT_OK(cuptiActivityPopExternalCorrelationId(kKind, nullptr));
  }
  EXPECT_EQ(cuptiActivityPopExternalCorrelationId(kKind, nullptr), CUPTI_ERROR_QUEUE_EMPTY);
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 40);

  for (const auto& buffer : inbox.buffers()) {
    std::set<uint32_t> explained;
    for (const CUpti_Activity* record : buffer) {
      if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
        const auto& id = *reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(record);
        EXPECT_EQ(id.correlationId, kernels.at(id.externalId).correlationId);
        EXPECT_TRUE(explained.insert(id.correlationId).second);
      } else if (record->kind == CUPTI_ACTIVITY_KIND_DRIVER) {
        EXPECT_TRUE(explained.contains(reinterpret_cast<const Call*>(record)->correlationId));
      } else {
        EXPECT_TRUE(explained.contains(reinterpret_cast<const Kernel*>(record)->correlationId));
      }
    }
  }
}

TEST(GpuRecords, PeerCopiesNameBothDevices) {
  const support::Workspace far(1);
  const support::Workspace near(0);
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY});
  ASSERT_OK(cuMemcpyPeerAsync(far.device, far.context, near.device, near.context, 64, near.stream));
  ASSERT_OK(cuMemcpy(near.device, far.device, 32));
  ASSERT_OK(cuCtxSynchronize());
  const auto copies = inbox.flushed<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2);
  ASSERT_EQ(copies.size(), 2);
  EXPECT_EQ(copies[0].copyKind, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
  EXPECT_EQ(copies[0].bytes, 64);
  EXPECT_EQ(std::pair(copies[0].srcDeviceId, copies[0].dstDeviceId), std::pair(0U, 1U));
  EXPECT_EQ(copies[0].srcContextId, copies[0].contextId);
  EXPECT_EQ(copies[1].srcContextId, copies[0].dstContextId);
  EXPECT_NE(copies[1].srcContextId, copies[1].contextId);
  EXPECT_EQ(inbox.buffers().at(0).size(), 2) << "and no MEMCPY record";
}

TEST(GpuRecords, AStreamOfAnotherContextGivesItsOwnIds) {
  const support::Workspace far(1);
  const support::Workspace near(0);
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(far.spin(0));
  ASSERT_OK(cuStreamSynchronize(far.stream));
  const Kernel kernel = inbox.kernels().at(0);
  EXPECT_EQ(kernel.deviceId, 1);
  EXPECT_GT(kernel.end, 0);
  CUcontext current = nullptr;
  ASSERT_OK(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, near.context);
}

TEST(GpuRecords, AReusedHandleGetsItsNewName) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  std::set<CUfunction> handles;
  constexpr size_t kModules = 20;
  for (size_t i = 0; i < kModules; ++i) {
    const std::string name = "k" + std::to_string(i);
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    ASSERT_OK(cuModuleLoadData(&module, (".version 7.0 .entry " + name + "()").c_str()));
    ASSERT_OK(cuModuleGetFunction(&function, module, name.c_str()));
    ASSERT_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    ASSERT_OK(cuModuleUnload(module));
    handles.insert(function);
  }
  ASSERT_LT(handles.size(), kModules) << "the test needs a handle to be reused";
  const auto kernels = inbox.kernels();
  for (size_t i = 0; i < kModules; ++i) EXPECT_EQ(kernels.at(i).name, "k" + std::to_string(i));
}

TEST(GpuRecords, PendingMarkersAndFlushesLeaveACaptureAlone) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  CUstream other = nullptr;
  ASSERT_OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  ASSERT_OK(gpu.spin(20 * kMillisecond));  // So that the capture begins on an unbroken chain.
  ASSERT_OK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ASSERT_OK(gpu.spin(0));
  ASSERT_OK(gpu.spin(0, other));
  ASSERT_OK(cuptiActivityFlushAll(0));
  usleep(10'000);
  CUgraph graph = nullptr;
  size_t nodes = 0;
  ASSERT_OK(cuStreamEndCapture(gpu.stream, &graph));
  ASSERT_OK(cuGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1);
  EXPECT_EQ(inbox.kernels().size(), 2) << "the captured launch did not run";
}

TEST(GpuRecords, ACaptureThatBeginsDuringABlockingCopySurvivesIt) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY});
  ASSERT_OK(gpu.spin(200 * kMillisecond));
  std::thread capturer([&] {
    while (simCallCount("cuMemcpyDtoH_v2") == 0) std::this_thread::yield();
    EXPECT_OK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  });
  EXPECT_OK(cuMemcpyDtoH(gpu.pinned, gpu.device, 64));
  capturer.join();
  CUgraph graph = nullptr;
  EXPECT_OK(cuStreamEndCapture(gpu.stream, &graph));
  EXPECT_GT(inbox.flushed<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY).at(0).end, 0);
}

TEST(GpuRecords, AStreamThatTheDriverWillNotDescribeIsNotSkippedSilently) {
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  simFail("cuStreamGetId", CUDA_ERROR_NOT_SUPPORTED, 1);
  ASSERT_OK(gpu.spin(0));
  EXPECT_TRUE(inbox.kernels().empty());
  EXPECT_EQ(diagnosticCount("does not describe its stream"), 1);
}

// The cubin that tells is read after the launch, and a flush may come first.
TEST(GpuRecords, AKernelThatCallsTheDriverHasItsRegistersFromItsFirstLaunch) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::ifstream file(folder / "driver_calls_size.fatbin", std::ios::binary);
  // As a program's own, it lies in a loaded module, and is unpacked only when needed.
  alignas(8) static std::array<char, 1 << 16> image{1};
  file.read(image.data(), image.size());
  ASSERT_TRUE(file.eof() && file.gcount() > 0);
  const support::Workspace gpu(1);
  CUmodule module = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, image.data()));
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  for (const char* name : {"prints", "plain", "asserts"}) {
    CUfunction function = nullptr;
    ASSERT_OK(cuModuleGetFunction(&function, module, name));
    ASSERT_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, gpu.stream, nullptr, nullptr));
  }
  std::vector<int> registers;
  for (const Kernel& kernel : inbox.kernels()) registers.push_back(kernel.registersPerThread);
  EXPECT_EQ(registers, (std::vector{32, sim::kRegistersInBinary, 32}));
}

}  // namespace

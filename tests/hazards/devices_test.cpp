// Devices, contexts and streams that are not as a simple program has them.
#include <set>

#include "hazards.h"

namespace {

void fillDeviceMemory() {
  CUdeviceptr address = 0;
  for (size_t bytes = size_t{1} << 36U; bytes >= 256;) {
    if (cuMemAlloc(&address, bytes) != CUDA_SUCCESS) bytes /= 2;
  }
}

TEST(AnyDriver, FullDeviceMemoryCostsAtMostTheRecordsOfNodes) {
  constexpr size_t kNodes = 200;
  const support::Workspace gpu;
  const Counter counter(gpu);
  CUgraphExec graph = counter.graph(kNodes, 2);
  ASSERT_OK(counter.add() | cuGraphLaunch(graph, counter.stream));
  ASSERT_EQ(counter.value(), 1 + kNodes);
  fillDeviceMemory();

  Inbox inbox;
  Inbox::enable({kKernels});
  for (int i = 0; i < 50; ++i) ASSERT_OK(counter.add());
  ASSERT_OK(cuGraphLaunch(graph, counter.stream));
  EXPECT_EQ(counter.value(), 51 + 2 * kNodes);
  const auto kernels = inbox.kernels();
  EXPECT_EQ(kernels.size(), 50 + (diagnosticCount("timed as a whole") != 0 ? 1 : kNodes));
  EXPECT_TRUE(std::all_of(kernels.begin(), kernels.end(), isTimed));
}

TEST(AnyDriver, WorkPendingInAContextThatIsDestroyedKeepsItsIds) {
  const support::Workspace primary;
  Inbox inbox;
  Inbox::enable({kKernels});
  CUcontext second = nullptr;
  CUmodule module = nullptr;
  support::Workspace other = primary;
  ASSERT_OK(cuCtxCreate(&second, nullptr, 0, 0));
  ASSERT_OK(cuModuleLoadData(&module, tracecup::demo::kKernels));
  ASSERT_OK(cuModuleGetFunction(&other.spinKernel, module, "spin"));
  ASSERT_OK(cuStreamCreate(&other.stream, CU_STREAM_NON_BLOCKING));
  ASSERT_OK(cuCtxSetCurrent(primary.context));

  using Ids = std::pair<uint32_t, uint32_t>;
  std::multiset<Ids> expected;
  for (const auto& [context, gpu] : {std::pair(primary.context, primary), {second, other}}) {
    Ids ids;
    ASSERT_OK(cuptiGetContextId(context, &ids.first));
    ASSERT_OK(cuptiGetStreamId(context, gpu.stream, &ids.second));
    for (int i = 0; i < 30; ++i) {
      ASSERT_OK(gpu.spin(kMillisecond));
      expected.insert(ids);
    }
  }
  ASSERT_OK(cuCtxDestroy(second));
  ASSERT_OK(cuDevicePrimaryCtxReset(0));

  std::multiset<Ids> delivered;
  for (const Kernel& kernel : inbox.flushed<Kernel>(kKernels)) {
    EXPECT_TRUE(isTimed(kernel));
    delivered.emplace(kernel.contextId, kernel.streamId);
  }
  EXPECT_EQ(delivered, expected);
  EXPECT_NE(expected.begin()->first, expected.rbegin()->first);
}

TEST(AnyDriver, EachKindOfStreamHasItsIdAndAWaitIsNotRunTime) {
  constexpr uint64_t kLong = 400 * kMillisecond;
  const support::Workspace gpu;
  const Counter nonBlocking(gpu);
  CUevent event = nullptr;
  ASSERT_OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  ASSERT_OK(nonBlocking.add() | gpu.spin(0) | cuCtxSynchronize());
  Inbox inbox;
  Inbox::enable({kKernels});

  // Each waits for the one before: the last by the event, and the others through the legacy stream.
  const std::array<CUstream, 4> streams{gpu.stream, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD,
                                        nonBlocking.stream};
  for (CUstream stream : streams) {
    if (stream == nonBlocking.stream) cuStreamWaitEvent(stream, event, 0);
    ASSERT_OK(gpu.spin(stream == gpu.stream ? kLong : 0, stream));
    ASSERT_OK(cuEventRecord(event, stream));
  }
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), streams.size());
  std::set<uint32_t> ids;
  for (size_t i = 0; i < streams.size(); ++i) {
    uint32_t id = 0;
    ASSERT_OK(cuptiGetStreamId(gpu.context, streams.at(i), &id));
    EXPECT_EQ(kernels[i].streamId, id);
    EXPECT_EQ(kernels[i].end - kernels[i].start > kLong / 2, i == 0) << i;
    ids.insert(id);
  }
  EXPECT_EQ(ids.size(), streams.size());
}

TEST(Simulated, AGpuNewerThanTheToolkitIsTraced) {
  simSetCapability(990);
  const support::Workspace gpu;
  Inbox inbox;
  Inbox::enable({kKernels});
  int isSupported = 0;
  ASSERT_OK(cuptiDeviceSupported(0, &isSupported));
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(isSupported, 1);
  EXPECT_TRUE(isTimed(inbox.kernels().at(0)));
}

TEST(Simulated, AGpuThatRefusesOurKernelsIsTimedWithEvents) {
  const support::Workspace gpu;
  simFail("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU, 1);
  const Counter counter(gpu);
  Inbox inbox;
  Inbox::enable({kKernels});
  ASSERT_OK(counter.add() | cuGraphLaunch(counter.graph(3), counter.stream));
  const auto kernels = inbox.kernels();
  EXPECT_EQ(std::count_if(kernels.begin(), kernels.end(), isTimed), 4);
  EXPECT_EQ(diagnosticCount("kernels could not be run"), 1);
}

TEST(Simulated, TheStubDriverIsNamedAsTheCause) {
  simFail("cuInit", CUDA_ERROR_STUB_LIBRARY, 1);
  const Inbox inbox;
  Inbox::enable({kKernels});
  EXPECT_EQ(cuInit(0), CUDA_ERROR_STUB_LIBRARY);
  EXPECT_EQ(diagnosticCount("the toolkit's stub libcuda"), 1);
}

}  // namespace

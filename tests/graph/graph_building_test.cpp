// When instrumented copies are built, and what becomes of their memory.
#include <thread>

#include "graph/graph_fixture.h"

namespace {

constexpr size_t kMebibyte = size_t{1} << 20U;

class GraphBuilding : public GraphFixture {
 protected:
  static CUgraphExec instantiateChain(const Graph& into, size_t nodes) {
    support::Nodes last;
    while (nodes-- > 0) last = {into.kernel(1, last)};
    return into.instantiate();
  }

  size_t wholeRecords() {
    return std::ranges::count(inbox.kernels(), std::string_view(kWhole), &Kernel::name);
  }
};

TEST_F(GraphBuilding, ABusyGpuIsNotWaitedForAndTheNextSynchroniseBuilds) {
  constexpr uint64_t kResident = 1000 * kMillisecond;
  CUgraphExec executable = instantiateChain(graph, 3);
  simMakeInstantiationWait(true);
  CUstream other = otherStream();
  ASSERT_OK(gpu.spin(kResident, other));
  trace();
  for (int i = 0; i < 5; ++i) launch(executable);
  ASSERT_OK(cuStreamSynchronize(gpu.stream));
  ASSERT_EQ(cuStreamQuery(other), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(diagnosticCount("its GPU has not been idle"), 5);

  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(gpu.spin(kBacklog, other));
  launch(executable);
  EXPECT_EQ(inbox.kernels().size(), 5 + 1 + 3);
  EXPECT_EQ(increments(), 6 * 3);
}

TEST_F(GraphBuilding, TheTimeInWhichOtherThreadsBuildDoesNotUseUpALaunchsPatience) {
  constexpr size_t kThreads = 8;
  constexpr uint64_t kSlowBuild = 200 * kMillisecond;
  graph.spin(5 * kMillisecond);
  std::vector<CUgraphExec> executables(kThreads);
  std::ranges::generate(executables, [&] { return graph.instantiate(); });
  ASSERT_OK(gpu.spin(kSlowBuild / 2, otherStream()));
  trace();
  // The first thread keeps the context to itself meanwhile.
  simStallEventQueries(kEndless);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (CUgraphExec each : executables) {
      threads.emplace_back([&, each] {
        EXPECT_OK(cuCtxSetCurrent(gpu.context));
        EXPECT_OK(cuGraphLaunch(each, otherStream()));
      });
    }
    std::this_thread::sleep_for(std::chrono::nanoseconds(kSlowBuild));
    simStallEventQueries(0);
  }
  EXPECT_EQ(inbox.kernels().size(), kThreads);
  EXPECT_EQ(diagnosticCount("its GPU has not been idle"), 0);
}

TEST_F(GraphBuilding, OneThatIsInstantiatedDuringAProfileIsReadyBesideAResidentKernel) {
  trace();
  CUgraphExec executable = instantiateChain(graph, 3);
  simMakeInstantiationWait(true);
  ASSERT_OK(gpu.spin(kEndless, otherStream()));
  launch(executable);
  ASSERT_OK(cuStreamSynchronize(gpu.stream));
  EXPECT_EQ(inbox.flushed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).size(), 3);
}

TEST_F(GraphBuilding, AProfilesStartBuildsWhatHasBeenUsedSinceTheLast) {
  CUgraphExec used = instantiateChain(graph, 1);
  instantiateChain(Graph(gpu), 1);
  const auto builtByAProfile = [&] {
    const uint64_t before = simCallCount("cuGraphInstantiateWithFlags");
    trace();
    EXPECT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    return simCallCount("cuGraphInstantiateWithFlags") - before;
  };
  EXPECT_EQ(builtByAProfile(), 2);
  EXPECT_EQ(builtByAProfile(), 0);
  launch(used);
  ASSERT_OK(cuCtxSynchronize());
  EXPECT_EQ(builtByAProfile(), 1);
}

TEST_F(GraphBuilding, ACaptureOnAnotherThreadIsLeftAlone) {
  CUgraphExec executable = instantiateChain(graph, 3);
  CUstream capturing = otherStream();
  ASSERT_OK(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  std::thread([&] {
    EXPECT_OK(cuCtxSetCurrent(gpu.context));
    trace();
    launch(executable);
  }).join();
  CUgraph captured = nullptr;
  EXPECT_OK(cuStreamEndCapture(capturing, &captured));
  EXPECT_EQ(wholeRecords(), 1);
}

TEST_F(GraphBuilding, IsAnOverheadRecord) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const uint64_t before = timestamp();
  instantiateChain(graph, 300);
  const auto overheads = inbox.flushed<CUpti_ActivityOverhead3>(CUPTI_ACTIVITY_KIND_OVERHEAD);
  EXPECT_TRUE(std::ranges::any_of(overheads, [&](const auto& each) {
    return each.overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION &&
           each.start > before;
  }));
}

TEST_F(GraphBuilding, MemoryGoesBackWhenTheProfileEnds) {
  std::vector<CUgraphExec> executables{instantiateChain(graph, 100)};
  while (executables.size() < 20) executables.push_back(graph.instantiate());
  const size_t untraced = freeBytes();
  trace();
  for (CUgraphExec each : executables) launch(each);
  EXPECT_EQ(inbox.kernels().size(), 2000);
  EXPECT_GT(untraced - freeBytes(), 8 * kMebibyte);
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  EXPECT_LT(untraced - freeBytes(), kMebibyte);
}

TEST_F(GraphBuilding, AnAllocationGetsTheMemoryOfCopies) {
  CUgraphExec executable = instantiateChain(graph, 400);
  trace();
  CUdeviceptr memory = 0;
  ASSERT_OK(cuMemAlloc(&memory, freeBytes() + kMebibyte));
  launch(executable);
  EXPECT_EQ(wholeRecords(), 1);
  EXPECT_EQ(diagnosticCount("too little free memory"), 1);
  EXPECT_EQ(increments(), 400);
}

TEST_F(GraphBuilding, GraphsOverTheBudgetAreTimedAsAWhole) {
  // Each root is a chain, so these take much memory and few nodes.
  constexpr size_t kRoots = 300;
  for (size_t i = 0; i < kRoots; ++i) graph.kernel(1);
  trace();
  for (int i = 0; i < 12; ++i) launch(graph.instantiate());
  const size_t over = wholeRecords();
  EXPECT_GT(over, 0);
  EXPECT_LT(over, 12);
  EXPECT_EQ(diagnosticCount("exceed their budget of 256 MiB"), over);
  EXPECT_EQ(increments(), 12 * kRoots);
}

}  // namespace

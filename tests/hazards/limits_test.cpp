// Past each stated limit comes a counted drop or a clear error, and then recovery.
#include <nvtx3/nvToolsExt.h>

#include "bench/native/checkpoint_library.h"
#include "hazards.h"

namespace {

class Limits : public testing::Test {
 protected:
  Limits() {
    // One stream then reaches the limit on unfinished work, which takes hundreds of queues on a
    // GPU.
    simSetQueueEntries(SIZE_MAX);
    Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER});
  }

  std::vector<CUpti_ActivityMarker2> markers() {
    return inbox.flushed<CUpti_ActivityMarker2>(CUPTI_ACTIVITY_KIND_MARKER);
  }

  static constexpr int kDeepest = 1 << 20;
  static constexpr size_t kMostUnfinished = size_t{1} << 18U;
  Setting injection{"NVTX_INJECTION64_PATH", tracecup::bench::loadedCuptiPath().c_str()};
  Inbox inbox;
};

TEST_F(Limits, UnfinishedOperations) {
  const support::Workspace gpu;
  const Counter stuck(gpu);
  CUgraphExec graph = stuck.graph(7);
  Inbox::enable({kKernels});
  ASSERT_OK(gpu.spin(kEndless, stuck.stream));
  for (size_t i = 1; i < kMostUnfinished + 100; ++i) ASSERT_OK(stuck.add());
  ASSERT_OK(cuGraphLaunch(graph, stuck.stream));
  ASSERT_OK(cuptiActivityFlushAll(0));
  EXPECT_EQ(droppedRecords(), 100 + (diagnosticCount("timed as a whole") != 0 ? 1 : 7));
  EXPECT_GT(diagnosticCount("GPU operations are unfinished"), 100);

  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(inbox.flushed<Kernel>(kKernels).size(), kMostUnfinished);
  const support::Workspace next;
  ASSERT_OK(next.spin(0));
  EXPECT_TRUE(isTimed(inbox.kernels().at(kMostUnfinished)));
}

TEST_F(Limits, OperationsWhoseRecordsWereDroppedAreReused) {
  constexpr size_t kLaunches = 2000;
  Inbox::enable({kKernels});
  const support::Workspace stuck(1);
  ASSERT_OK(stuck.spin(kEndless));
  for (size_t i = 1; i < kMostUnfinished; ++i) ASSERT_OK(stuck.spin(0));
  const support::Workspace gpu;
  const size_t events = simEventCount();
  for (size_t i = 1; i <= kLaunches; ++i) {
    ASSERT_OK(gpu.spin(0));
    if (i % 200 != 0) continue;
    ASSERT_OK(cuStreamSynchronize(gpu.stream));
    ASSERT_OK(cuptiActivityFlushAll(0));
  }
  EXPECT_EQ(droppedRecords(), kLaunches);
  EXPECT_LT(simEventCount() - events, kLaunches / 2);
}

TEST_F(Limits, RecordsThatWaitForASlowClient) {
  constexpr size_t kNodes = 1000;
  constexpr size_t kLaunches = 340;  // Their records take over 64 MiB.
  const support::Workspace gpu;
  const Counter counter(gpu);
  CUgraphExec graph = counter.graph(kNodes);
  std::mutex clientLock;
  std::atomic<bool> isBlocked = false;
  inbox.onCompleted = [&] {
    isBlocked = true;
    const std::lock_guard lock(clientLock);
  };
  Inbox::enable({kKernels});
  {
    const std::lock_guard lock(clientLock);
    for (size_t i = 0; i < kLaunches; ++i) ASSERT_OK(cuGraphLaunch(graph, counter.stream));
    EXPECT_EQ(counter.value(), kLaunches * kNodes);
    while (!isBlocked) std::this_thread::yield();
    // This collects what has finished, and does not wait for the client.
    ASSERT_OK(cuDevicePrimaryCtxReset(0));
  }
  const size_t delivered = inbox.flushed<Kernel>(kKernels).size();
  const size_t dropped = droppedRecords();
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(delivered + dropped, kLaunches * kNodes);
  EXPECT_EQ(diagnosticCount("too slow to keep up"), dropped);
  nvtxMarkA("later");
  EXPECT_EQ(markers().size(), 1);
  inbox.onCompleted = nullptr;
}

TEST_F(Limits, TheRingsOfThreadsThatEndWhileTheClientIsBlocked) {
  std::mutex clientLock;
  inbox.maxRecords = 1;
  inbox.bufferSize = 256;
  inbox.onCompleted = [&] { const std::lock_guard lock(clientLock); };
  {
    const std::lock_guard lock(clientLock);
    const int64_t before = heapBytes();
    for (int i = 0; i < 500; ++i) onThreads(1, [](size_t /*index*/) { nvtxMarkA("brief"); });
    EXPECT_LT(heapBytes() - before, 64 * kMebibyte);
  }
  EXPECT_EQ(markers().size(), 500);
  inbox.onCompleted = nullptr;
}

TEST_F(Limits, BufferCallbacksThatThrow) {
  std::atomic<int> requests = 0;
  inbox.maxRecords = 10;
  inbox.onRequested = [&] {
    if (++requests % 5 == 0) throw 1;
  };
  inbox.onCompleted = [] { throw std::runtime_error("the client's own"); };
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < 100; ++i) nvtxMarkA("mark");
    ASSERT_OK(cuptiActivityFlushAll(0));
  }
  EXPECT_EQ(markers().size() + droppedRecords(), 1000);
  EXPECT_GT(diagnosticCount("threw an exception"), 10);
}

TEST_F(Limits, TheLengthOfAName) {
  for (const size_t length : {kMebibyte, kMebibyte + 1})
    nvtxMarkA(std::string(length, 'n').c_str());
  ASSERT_EQ(markers().size(), 2);
  for (const auto& marker : markers()) EXPECT_EQ(std::string_view(marker.name).size(), kMebibyte);
  EXPECT_EQ(diagnosticCount("are cut"), 1);
}

TEST_F(Limits, TheRoomForNames) {
  nvtxMarkA("known");
  std::string text(kMebibyte, 'n');
  for (int i = 0; i < 520; ++i) nvtxMarkA(text.replace(0, 4, std::to_string(1000 + i)).c_str());
  nvtxMarkA("known");
  const auto all = markers();
  ASSERT_EQ(all.size(), 522);
  EXPECT_EQ(std::string_view(all[511].name, 4), "1510");
  EXPECT_STREQ(all[512].name, "<too many names>");
  EXPECT_STREQ(all[521].name, "known");
  EXPECT_EQ(diagnosticCount("NVTX's texts fill"), 9);

  const support::Workspace gpu;
  Inbox::enable({kKernels});
  ASSERT_OK(gpu.spin(0));
  EXPECT_STREQ(inbox.kernels().at(0).name, "spin");
}

TEST_F(Limits, NestedRanges) {
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MARKER));
  for (int depth = 0; depth < kDeepest - 1; ++depth) nvtxRangePushA("open");
  Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER});
  for (int depth = kDeepest - 1; depth < kDeepest + 3; ++depth)
    EXPECT_EQ(nvtxRangePushA("deep"), depth);
  for (int depth = kDeepest + 2; depth >= kDeepest - 1; --depth) EXPECT_EQ(nvtxRangePop(), depth);
  ASSERT_EQ(markers().size(), 2);
  EXPECT_EQ(markers()[0].id, markers()[1].id);
  EXPECT_EQ(diagnosticCount("nested over a million deep"), 3);
}

TEST_F(Limits, NestedExternalIds) {
  constexpr auto kKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
  uint64_t pushed = 0;
  while (pushed <= kDeepest &&
         cuptiActivityPushExternalCorrelationId(kKind, pushed) == CUPTI_SUCCESS)
    ++pushed;
  EXPECT_EQ(pushed, kDeepest);
  EXPECT_EQ(cuptiGetLastError(), CUPTI_ERROR_MAX_LIMIT_REACHED);
  uint64_t top = 0;
  ASSERT_OK(cuptiActivityPopExternalCorrelationId(kKind, &top));
  EXPECT_EQ(top, kDeepest - 1);
}

}  // namespace

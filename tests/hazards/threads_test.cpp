// What one thread does to tracing while others are in the middle of it.
#include <nvtx3/nvToolsExt.h>

#include <set>

#include "bench/native/checkpoint_library.h"
#include "hazards.h"
#include "support/graphs.h"

namespace {

// Eight threads that launch, each on its own stream. No launch may be lost or made twice.
class Launchers {
 public:
  static constexpr size_t kThreads = 8;

  explicit Launchers(const support::Workspace& gpu) {
    while (counters_.size() < kThreads) counters_.emplace_back(gpu);
    crowd_.emplace(kThreads, [this, &gpu](size_t thread) {
      const Counter& counter = counters_[thread];
      EXPECT_OK(cuCtxSetCurrent(gpu.context) | counter.add());
      if (++launched_.at(thread) % 16 != 0) return;
      EXPECT_OK(cuStreamSynchronize(counter.stream));
    });
  }
  ~Launchers() {
    crowd_.reset();
    for (size_t i = 0; i < kThreads; ++i) EXPECT_EQ(counters_[i].value(), launched_.at(i));
  }
  Launchers(const Launchers&) = delete;
  Launchers& operator=(const Launchers&) = delete;

 private:
  std::vector<Counter> counters_;
  std::array<uint32_t, kThreads> launched_{};
  std::optional<Crowd> crowd_;
};

void waitUntil(const std::function<bool()>& holds) {
  while (!holds()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

TEST(AnyDriver, ACaptureOnAnotherThreadIsUntouchedByMarkersAndFlushes) {
  const support::Workspace gpu;
  const Counter traced(gpu);
  const Counter captured(gpu);
  CUgraphExec earlier = traced.graph(2);
  Inbox inbox;
  Inbox::enable({kKernels});
  ASSERT_OK(gpu.spin(20 * kMillisecond, traced.stream) | captured.add());

  CUgraph graph = nullptr;
  ASSERT_OK(cuStreamBeginCapture(captured.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int node = 0; node < 3; ++node) {
    ASSERT_OK(captured.add());
    onThreads(1, [&](size_t /*index*/) {
      // Enough to set up the stamps and the graph's instrumented copy during the capture.
      ASSERT_OK(cuCtxSetCurrent(gpu.context) | cuGraphLaunch(earlier, traced.stream));
      for (int i = 0; i < 20; ++i) ASSERT_OK(traced.add());
      std::this_thread::sleep_for(std::chrono::milliseconds(15));
      ASSERT_OK(cuptiActivityFlushAll(0));
    });
    ASSERT_OK(cuptiActivityFlushAll(0));
  }
  ASSERT_OK(cuStreamEndCapture(captured.stream, &graph));
  EXPECT_EQ(support::nodesOf(graph).size(), 3);
  EXPECT_EQ(std::pair(traced.value(), captured.value()), std::pair(66U, 1U));
  EXPECT_EQ(inbox.kernels().size(), 68);
}

TEST(AnyDriver, FinalizeInACallbackWhileEightThreadsLaunchAndOneFlushes) {
  static std::atomic<int> callbacksToGo = 0;
  static std::atomic<bool> isFinalized = false;
  const auto finalizeInTime = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
    if (--callbacksToGo != 0) return;
    EXPECT_OK(cuptiFinalize());
    isFinalized = true;
  };
  const support::Workspace gpu;
  std::atomic<size_t> records = 0;
  const Sink sink([&](const CUpti_Activity& /*record*/) { ++records; }, 4096);
  const Launchers launchers(gpu);
  const Crowd flusher(1, [](size_t /*index*/) { EXPECT_OK(cuptiActivityFlushAll(0)); });
  for (uint64_t round = 0; round < sizeFor(20, 300); ++round) {
    const size_t earlier = records;
    Sink::start({kKernels, CUPTI_ACTIVITY_KIND_DRIVER});
    CUpti_SubscriberHandle handle = nullptr;
    ASSERT_OK(cuptiSubscribe(&handle, finalizeInTime, nullptr));
    ASSERT_OK(cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_DRIVER_API));
    callbacksToGo = 200;
    waitUntil([] { return isFinalized.exchange(false); });
    EXPECT_GT(records, earlier);
    EXPECT_EQ(sink.buffersOut(), 0);
  }
}

TEST(AnyDriver, BuffersThatAreOutComeBackOnceAndAreLeftAlone) {
  const support::Workspace gpu;
  std::set<std::pair<CUpti_ActivityKind, uint32_t>> seen;
  std::mutex seenMutex;
  const Sink sink(
      [&](const CUpti_Activity& record) {
        const uint32_t id = record.kind == kKernels ? as<Kernel>(record).correlationId
                                                    : as<Call>(record).correlationId;
        const std::lock_guard lock(seenMutex);
        EXPECT_TRUE(seen.emplace(record.kind, id).second);
      },
      4096);
  const Launchers launchers(gpu);
  for (uint64_t round = 0; round < sizeFor(30, 300); ++round) {
    Sink::start({kKernels, CUPTI_ACTIVITY_KIND_DRIVER});
    CUpti_SubscriberHandle handle = nullptr;
    ASSERT_OK(cuptiSubscribe(&handle, nullptr, nullptr));
    waitUntil([&] { return sink.buffersOut() > 0; });
    if (round % 3 == 0) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (round % 3 == 1) cuptiUnsubscribe(handle);
    ASSERT_OK(cuptiFinalize());
    ASSERT_EQ(sink.buffersOut(), 0);
  }
}

TEST(AnyDriver, CallbacksMayTakeALockAndCallCudaAndCupti) {
  const support::Workspace gpu;
  const Counter own(gpu);
  std::recursive_mutex clientLock;
  bool isInside = false;
  uint32_t visits = 0;
  const auto visit = [&] {
    const std::lock_guard lock(clientLock);
    if (std::exchange(isInside, true)) return;
    uint32_t id = 0;
    CUstream stream = nullptr;
    EXPECT_OK(cuCtxPushCurrent(gpu.context));
    EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    EXPECT_OK(cuptiGetStreamId(gpu.context, stream, &id) | cuptiActivityEnable(kKernels));
    EXPECT_OK(own.add() | cuStreamDestroy(stream) | cuCtxPopCurrent(nullptr));
    ++visits;
    isInside = false;
  };
  Inbox inbox;
  inbox.maxRecords = 50;
  inbox.onRequested = inbox.onCompleted = visit;
  Inbox::enable({kKernels});
  {
    const Listener listener([&](auto... /*arguments*/) { visit(); });
    ASSERT_OK(cuptiEnableAllDomains(1, listener.handle));
    onThreads(4, [&](size_t /*index*/) {
      const support::Workspace other;
      const Counter counter(other);
      CUgraphExec graph = counter.graph(2);
      for (int i = 0; i < 20; ++i) ASSERT_OK(counter.add() | cuGraphLaunch(graph, counter.stream));
      EXPECT_EQ(counter.value(), 60);
      EXPECT_OK(cuGraphExecDestroy(graph) | cuModuleUnload(other.module));
      EXPECT_OK(cuptiActivityFlushAll(0));
    });
  }
  {
    const std::lock_guard lock(clientLock);
    isInside = true;
  }
  EXPECT_GT(visits, 300);
  EXPECT_EQ(own.value(), visits);
  EXPECT_EQ(inbox.kernels().size(), 4 * 60 + visits);
  EXPECT_EQ(diagnosticCount("gave up waiting") + diagnosticCount("held up"), 0);
}

TEST(AnyDriver, NvtxFromManyThreadsBeforeAnyOtherCallGivesWholeRanges) {
  const Setting injection("NVTX_INJECTION64_PATH", tracecup::bench::loadedCuptiPath().c_str());
  std::atomic<size_t> rounds = 0;
  std::optional<Crowd> annotators;
  annotators.emplace(8, [&](size_t /*index*/) {
    EXPECT_EQ(nvtxRangePushA("outer"), 0);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    nvtxRangeEnd(nvtxRangeStartA("inner"));
    EXPECT_EQ(nvtxRangePop(), 0);
    ++rounds;
  });
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER});
  waitUntil([&, enough = rounds + 500] { return rounds > enough; });
  annotators.reset();

  std::map<uint32_t, uint64_t> open;
  const auto markers = inbox.flushed<CUpti_ActivityMarker2>(CUPTI_ACTIVITY_KIND_MARKER);
  for (const auto& marker : markers) {
    if (marker.flags == CUPTI_ACTIVITY_FLAG_MARKER_START) {
      open[marker.id] = marker.timestamp;
    } else {
      ASSERT_TRUE(open.contains(marker.id));
      EXPECT_LE(open.extract(marker.id).mapped(), marker.timestamp);
    }
  }
  EXPECT_TRUE(open.empty());
  EXPECT_GT(markers.size(), 1900);
}

}  // namespace

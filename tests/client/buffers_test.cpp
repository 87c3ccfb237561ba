#include <future>
#include <set>
#include <thread>

#include "support/fixture.h"

namespace {

void makeCalls(size_t count) {
  int version = 0;
  for (size_t i = 0; i < count; ++i) cuDriverGetVersion(&version);
}

class Buffers : public testing::Test {
 protected:
  Buffers() {
    EXPECT_OK(cuInit(0));
    Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  }
  size_t flushedCalls() { return inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER).size(); }

  Inbox inbox;
};

TEST_F(Buffers, FlushDeliversEverythingOnce) {
  constexpr size_t kEach = 30'000;  // Several times what a ring holds.
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(makeCalls, kEach);
  for (int i = 0; i < 20; ++i) EXPECT_OK(cuptiActivityFlush(nullptr, 0, 0));
  for (std::thread& thread : threads) thread.join();
  std::set<uint32_t> ids;
  const auto calls = inbox.flushed<Call>(CUPTI_ACTIVITY_KIND_DRIVER);
  for (const Call& call : calls) ids.insert(call.correlationId);
  EXPECT_EQ(calls.size(), 4 * kEach);
  EXPECT_EQ(ids.size(), 4 * kEach);
  EXPECT_EQ(droppedRecords(), 0);
  EXPECT_EQ(inbox.buffersOut(), 0);
}

TEST_F(Buffers, OneIsRequestedAsSoonAsARecordIsPending) {
  EXPECT_EQ(inbox.buffersOut(), 0);
  makeCalls(1);
  EXPECT_GE(inbox.buffersOut(), 1);
}

TEST_F(Buffers, FullOnesComeBackWithoutAFlushAndNeverOnTheCallingThread) {
  std::promise<std::thread::id> first;
  std::once_flag once;
  inbox.maxRecords = 10;
  inbox.onCompleted = [&] {
    std::call_once(once, [&] { first.set_value(std::this_thread::get_id()); });
  };
  makeCalls(25);
  EXPECT_NE(first.get_future().get(), std::this_thread::get_id());
  EXPECT_EQ(inbox.buffers().at(0).size(), 10);
  EXPECT_EQ(flushedCalls(), 25);
}

TEST_F(Buffers, TheNextIsOutBeforeAFullOneComesBack) {
  std::atomic<int> out = 0;
  std::atomic<int> timesNoneWasOut = 0;
  inbox.maxRecords = 10;
  inbox.onRequested = [&] { ++out; };
  inbox.onCompleted = [&] { timesNoneWasOut += --out == 0 ? 1 : 0; };
  makeCalls(95);
  EXPECT_EQ(flushedCalls(), 95);
  EXPECT_EQ(timesNoneWasOut, 1);
}

TEST_F(Buffers, AClientThatLendsOneAtATimeLosesNothing) {
  const size_t size = inbox.bufferSize;
  inbox.maxRecords = 10;
  inbox.onRequested = [&] { inbox.bufferSize = inbox.buffersOut() == 0 ? size : 0; };
  makeCalls(95);
  EXPECT_EQ(flushedCalls(), 95);
  EXPECT_EQ(droppedRecords(), 0);
}

TEST_F(Buffers, RefusedRecordsAreCountedAndDeliveryRecovers) {
  for (const size_t uselessSize : {0, 8}) {
    inbox.bufferSize = uselessSize;
    makeCalls(100);
    EXPECT_EQ(flushedCalls(), 0);
    EXPECT_EQ(droppedRecords(), 100);
  }
  EXPECT_EQ(diagnosticCount("records were dropped"), 200);
  inbox.bufferSize = 4096;
  makeCalls(100);
  EXPECT_EQ(flushedCalls(), 100);
  EXPECT_EQ(droppedRecords(), 0);
}

TEST_F(Buffers, AMisalignedOneStillGivesAlignedRecords) {
  inbox.misalignment = 3;
  inbox.bufferSize = 500;
  makeCalls(50);
  EXPECT_EQ(flushedCalls(), 50);
  for (const auto& buffer : inbox.buffers()) {
    for (const auto* record : buffer) EXPECT_EQ(reinterpret_cast<uintptr_t>(record) % 8, 0);
  }
}

TEST_F(Buffers, AClientThatIsBlockedDoesNotBlockTheProgram) {
  std::mutex clientLock;
  inbox.bufferSize = 4096;
  inbox.onCompleted = [&] { const std::lock_guard lock(clientLock); };
  {
    const std::lock_guard lock(clientLock);
    makeCalls(50'000);
  }
  EXPECT_EQ(flushedCalls(), 50'000);
}

TEST_F(Buffers, AFlushUnderTheCallbacksOwnLockGivesUpAndSaysSo) {
  std::recursive_mutex clientLock;
  std::atomic<bool> blocked = false;
  inbox.maxRecords = 2;
  inbox.onCompleted = [&] {
    blocked = true;
    const std::lock_guard lock(clientLock);
  };
  {
    const std::lock_guard lock(clientLock);
    makeCalls(5);
    while (!blocked) std::this_thread::yield();
    EXPECT_OK(cuptiActivityFlushAll(0));
  }
  EXPECT_EQ(diagnosticCount("a flush gave up waiting"), 1);
  while (inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER).size() < 5) std::this_thread::yield();
  EXPECT_EQ(flushedCalls(), 5);
}

TEST_F(Buffers, GpuRecordsComeInTheOrderOfSubmission) {
  const support::Workspace gpu;
  CUstream other = nullptr;
  ASSERT_OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(20 * kMillisecond));
  ASSERT_OK(gpu.spin(0, other));
  const auto kernels = inbox.kernels();
  EXPECT_LT(kernels.at(0).correlationId, kernels.at(1).correlationId);
}

TEST_F(Buffers, CallbacksMayCallCupti) {
  inbox.maxRecords = 3;
  inbox.onCompleted = [] {
    EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    EXPECT_OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    EXPECT_EQ(droppedRecords(), 0);
  };
  makeCalls(10);
  EXPECT_EQ(flushedCalls(), 10);
}

TEST_F(Buffers, ADefaultFlushKeepsUnfinishedWorkAndAForcedOneGivesItUntimed) {
  const support::Workspace gpu;
  CUstream other = nullptr;
  ASSERT_OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(kEndless));
  ASSERT_OK(gpu.spin(0, other));
  ASSERT_OK(cuStreamSynchronize(other));
  EXPECT_EQ(inbox.flushed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).size(), 1);
  for (int i = 0; i < 2; ++i) ASSERT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const auto kernels = inbox.delivered<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_GT(kernels[0].end, 0);
  EXPECT_EQ(kernels[1].start + kernels[1].end, 0);
  EXPECT_EQ(diagnosticCount("had not finished at a forced flush"), 1);
}

TEST_F(Buffers, AFlushAfterABlockingCopyHasIt) {
  const support::Workspace gpu;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY});
  for (size_t i = 1; i <= 50; ++i) {
    ASSERT_OK(cuMemcpyDtoH(gpu.pinned, gpu.device, 64));
    ASSERT_EQ(inbox.flushed<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY).size(), i);
  }
}

TEST_F(Buffers, NoRecordOvertakesItsExitCallback) {
  const support::Workspace gpu;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const Listener listener(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, [&](const auto& /*data*/) {
    std::thread([&] {
      EXPECT_OK(cuCtxSetCurrent(gpu.context));
      EXPECT_TRUE(inbox.kernels().empty());
    }).join();
  });
  ASSERT_OK(gpu.spin(0));
  EXPECT_EQ(inbox.kernels().size(), 1);
}

TEST_F(Buffers, AttributesAreReadBack) {
  size_t value = 0;
  size_t size = 2 * sizeof value;
  ASSERT_OK(cuptiActivityGetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &value));
  EXPECT_EQ(std::pair(size, value), std::pair(sizeof value, size_t{250}));
  size_t wanted = 99;
  ASSERT_OK(
      cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &wanted));
  ASSERT_OK(cuptiActivityGetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &value));
  EXPECT_EQ(value, wanted);
  size = 1;
  EXPECT_EQ(cuptiActivityGetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &value),
            CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT);
}

// PyTorch skips its last flush if none is out.
TEST_F(Buffers, OneIsOutWhenACallReturnsThoughTheWorkerIsStillAskingForOne) {
  const support::Workspace gpu;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(gpu.spin(kBacklog));
  std::promise<void> workerAsks;
  std::promise<void> callReturned;
  std::atomic<int> requests = 0;
  inbox.onRequested = [&] {
    if (requests++ != 0) return;
    workerAsks.set_value();
    callReturned.get_future().wait();
  };
  // It leaves no buffer out, so the worker needs one when the kernel ends.
  ASSERT_OK(cuptiActivityFlushAll(0));
  ASSERT_EQ(workerAsks.get_future().wait_for(std::chrono::seconds(10)), std::future_status::ready);
  ASSERT_OK(gpu.spin(0));
  EXPECT_NE(inbox.buffersOut(), 0);
  callReturned.set_value();
  EXPECT_EQ(inbox.kernels().size(), 2);
}

TEST_F(Buffers, ASlowRequestIsNotRepeatedByTheWorker) {
  std::atomic<int> requests = 0;
  inbox.onRequested = [&] {
    ++requests;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  };
  makeCalls(1);
  EXPECT_EQ(flushedCalls(), 1);
  EXPECT_EQ(requests, 1);
}

TEST_F(Buffers, OverheadIsReported) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  const uint64_t before = timestamp();
  const support::Workspace gpu;
  std::set<int> kinds;
  for (const auto& record : inbox.flushed<CUpti_ActivityOverhead3>(CUPTI_ACTIVITY_KIND_OVERHEAD)) {
    kinds.insert(record.overheadKind);
    EXPECT_TRUE(before <= record.start && record.start <= record.end);
  }
  EXPECT_EQ(kinds, (std::set<int>{CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH,
                                  CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE,
                                  CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST}));
}

}  // namespace

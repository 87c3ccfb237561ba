// When the host sees events finish, and what asking costs.
#include <thread>

#include "sim/tests/gpu.h"

// Toolkits before 12.5 do not declare it.
extern "C" CUresult cuCtxRecordEvent(CUcontext context, CUevent event);

namespace simulation {
namespace {

using SimulatedEvents = Gpu;

// Polls, and checks each answer against the clock on both sides of it.
void expectSeenAt(CUevent event, int64_t time) {
  for (;;) {
    const int64_t before = now();
    const CUresult result = cuEventQuery(event);
    const int64_t after = now();
    if (result == CUDA_SUCCESS) {
      EXPECT_GE(after, time);
      return;
    }
    ASSERT_LT(before, time);
  }
}

TEST_F(SimulatedEvents, APlainOneIsSeenJustAfterTheWorkBeforeIt) {
  for (int i = 0; i < 20; ++i) {
    const int64_t end = run(200 * kMicrosecond, stream).end;
    expectSeenAt(record(stream), end + sim::kEndLatency);
  }
}

TEST_F(SimulatedEvents, APlainOneOnAnIdleStreamIgnoresItsQueue) {
  simSetConnections(1);
  run(kLong, stream);
  run(1, stream);
  EXPECT_EQ(cuEventQuery(record(newStream())), CUDA_SUCCESS);
}

TEST_F(SimulatedEvents, APlainOneFollowsItsStreamsWaits) {
  const int64_t end = run(20 * kMillisecond, stream).end;
  CUstream other = newStream();
  check(cuStreamWaitEvent(other, record(stream), 0));
  expectSeenAt(record(other), end + sim::kEndLatency);
}

TEST_F(SimulatedEvents, AContextsEventFollowsEvenADestroyedStream) {
  CUstream other = newStream();
  const int64_t end = run(20 * kMillisecond, other).end;
  check(cuStreamDestroy(other));
  CUevent event = newEvent();
  check(cuCtxRecordEvent(context, event));
  expectSeenAt(event, end + sim::kEndLatency);
}

TEST_F(SimulatedEvents, AContextsEventEndsACapture) {
  CUgraph graph = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_EQ(cuCtxRecordEvent(context, newEvent()), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

#if CUDA_VERSION >= 12030
TEST_F(SimulatedEvents, LaunchCompletionComesJustBeforeTheStart) {
  run(20 * kMillisecond, stream);
  CUevent event = newEvent();
  expectSeenAt(event, run(kLong, stream, {.completion = event}).start - sim::kHandOver);
}

TEST_F(SimulatedEvents, LaunchCompletionDoesNotWaitForRoom) {
  const int64_t end = run(kLong, stream, {264, 1024}).end;
  CUevent event = newEvent();
  const sim::Operation waiting = run(1, newStream(), {.completion = event});
  EXPECT_EQ(waiting.start, end);
  ASSERT_LT(waiting.handedOver, now() + kWhile);
  expectSeenAt(event, waiting.handedOver);
}

TEST_F(SimulatedEvents, LaunchCompletionIsRefusedForATimingEventAndByAnOldDriver) {
  EXPECT_EQ(launch(spinKernel, stream, {}, {.completion = newEvent(CU_EVENT_DEFAULT)}),
            CUDA_ERROR_NOT_SUPPORTED);
  simRefuseLaunchCompletion(true);
  EXPECT_EQ(launch(spinKernel, stream, {}, {.completion = newEvent()}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_TRUE(sim::operations().empty());
}
#endif

TEST_F(SimulatedEvents, AStalledQueryLooksOnlyOnceItIsWoken) {
  const int64_t end = run(20 * kMillisecond, stream).end;
  CUevent event = record(stream);
  simStallEventQueries(kLong);
  std::jthread poller([&] { EXPECT_EQ(cuEventQuery(event), CUDA_SUCCESS); });
  check(cuStreamSynchronize(stream));
  EXPECT_GT(now(), end);
  simStallEventQueries(0);
}

}  // namespace
}  // namespace simulation

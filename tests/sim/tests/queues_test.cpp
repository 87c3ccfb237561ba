// Hardware queues, and the order in which work is handed over.
#include <cstdlib>
#include <thread>

#include "sim/tests/gpu.h"

namespace simulation {
namespace {

using SimulatedQueues = Gpu;

TEST_F(SimulatedQueues, ASecondKernelHoldsUpOnlyTheStreamsOfItsQueue) {
  const int64_t end = run(kLong, stream).end;
  run(1, stream);
  for (int i = 1; i <= 16; ++i) EXPECT_EQ(run(1, newStream()).start > end, i % 8 == 0) << i;
}

TEST_F(SimulatedQueues, AWaitHoldsUpTheStreamsOfItsQueue) {
  simSetConnections(2);
  const int64_t end = run(kLong, stream).end;
  check(cuStreamWaitEvent(newStream(), record(stream), 0));
  EXPECT_LT(run(1, newStream()).start, end);
  EXPECT_EQ(run(1, newStream()).start, end);
}

TEST(SimulatedConnections, ComeFromTheEnvironment) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);  // NOLINT(concurrency-mt-unsafe): one thread.
  const support::Workspace gpu;
  CUstream other = nullptr;
  check(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  simLogOperations(true);
  for (CUstream stream : {gpu.stream, gpu.stream, other}) check(gpu.spin(kLong, stream));
  EXPECT_GT(sim::operations().at(2).start, sim::operations().at(0).end);
}

TEST_F(SimulatedQueues, AFullQueueBlocksItsCallerAndNoOtherThread) {
  const int64_t end = run(5 * kWhile, stream).end;
  for (size_t i = 1; i < sim::kQueueEntries; ++i) check(spin(1));
  CUevent plain = record(stream);
  ASSERT_EQ(simUnfinishedEntries(), 1021);
  const uint64_t calls = simCallCount("cuMemsetD8Async");
  std::jthread blocked([&] {
    check(cuMemsetD8Async(device, 0, 1, stream));
    EXPECT_GE(now(), end);
  });
  while (simCallCount("cuMemsetD8Async") == calls) std::this_thread::yield();
  EXPECT_EQ(cuEventQuery(plain), CUDA_ERROR_NOT_READY);
  EXPECT_LT(now(), end);
}

TEST_F(SimulatedQueues, NothingIsHandedOverInAnotherProcesssTurn) {
  const int64_t turnEnds = now() + kLong;
  simRunOtherProcessUntil(turnEnds);
  EXPECT_EQ(run(1, stream).handedOver, turnEnds);
}

TEST_F(SimulatedQueues, ADependentStartsAtTheTriggerAndEndsAfterItsPredecessor) {
  check(launch(kernel("overlapping"), stream, {kLong, kLong / 2}));
  const sim::Operation first = last();
  check(launch(kernel("overlapping"), stream, {1, 1}, {.isProgrammatic = true}));
  EXPECT_EQ(last().start, first.start + kLong / 2 + sim::kProgrammaticGap);
  EXPECT_EQ(last().end, first.end);
}

TEST_F(SimulatedQueues, OtherKernelsTriggerAtTheirEnd) {
  const int64_t end = run(kLong, stream).end;
  EXPECT_EQ(run(1, stream, {.isProgrammatic = true}).start, end + sim::kProgrammaticGap);
}

TEST_F(SimulatedQueues, TheLogHasAGraphAndItsNodes) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(spin(kLong));
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  check(cuGraphLaunch(executable, stream));
  simLogOperations(false);
  check(spin(1));
  const auto log = sim::operations();
  ASSERT_EQ(log.size(), 2);
  EXPECT_EQ(std::tuple(log[0].name, log[0].isGraphNode), std::tuple("spin", true));
  EXPECT_EQ(std::tuple(log[1].name, log[1].stream, log[1].end),
            std::tuple("graph", stream, log[0].start + kLong));
  EXPECT_EQ(simUnfinishedEntries(), 2);
}

}  // namespace
}  // namespace simulation

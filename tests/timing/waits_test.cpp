// A wait is not run time. Where the two cannot be told apart, the record is marked.
#include "traced.h"

namespace simulation {
namespace {

class Waits : public Traced {
 protected:
  bool hasWaited(const Timed& timed) const { return timed.truth.start > submitted + kWait / 4; }

  void expectLastMeasured(const std::function<void()>& submit) {
    expectRounds(submit, [&](const Round& round) {
      const Timed& timed = round.back();
      return hasWaited(timed) && timed.isClose() && timed.bound.doubt <= TRACECUP_DOUBT_UNWATCHED;
    });
  }

  void expectWaitForRoomMeasured(CUfunction function, const Launch& filling,
                                 const Launch& waiting) {
    trace();
    expectLastMeasured([&] {
      check(launch(function, other, {0, kWait}, filling));
      check(launch(function, stream, {0, kBrief}, waiting));
    });
  }

  void waitForThreads() const {
    spinOn(other, kWait, kFull);
    spinOn(stream, kBrief);
  }

  void spinUntraced(int64_t nanoseconds, CUstream on, const Launch& how = {}) const {
    stopTracing();
    spinOn(on, nanoseconds, how);
    trace();
  }

  CUstream other = newStream();
};

TEST_F(Waits, ForThreads) { expectWaitForRoomMeasured(spinKernel, kFull, {}); }

// A stamp with fewer registers would find room at once.
TEST_F(Waits, ForRegisters) {
  expectWaitForRoomMeasured(kernel("many_registers_spin"), {.blocks = 132, .threads = 384},
                            {.threads = 256});
}

TEST_F(Waits, ForSharedMemory) {
  expectWaitForRoomMeasured(kernel("shared_memory_spin"), {.blocks = 5 * 132}, {});
}

TEST_F(Waits, ForDynamicSharedMemory) {
  check(cuFuncSetAttribute(spinKernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 200 << 10));
  expectWaitForRoomMeasured(spinKernel, {.blocks = 132, .sharedMemory = 200 << 10},
                            {.sharedMemory = 100 << 10});
}

TEST_F(Waits, ForSmsOnAGpuWithoutDependentLaunches) {
  simSetCapability(80);
  expectWaitForRoomMeasured(spinKernel, kFull, {});
}

// Our kernels cannot be loaded while anything runs.
TEST_F(Waits, ForSmsIsMarkedUntilAContextThatWasBusyHasBeenIdle) {
  // Longer than a busy machine keeps this thread from its next three calls.
  constexpr int64_t kBusy = 700 * kMillisecond;
  spinOn(newStream(), kBusy);
  const int64_t busyUntil = last().end;
  trace();
  spinOn(other, 2 * kBusy, kFull);
  spinOn(stream, kBrief);
  ASSERT_LT(now(), busyUntil);
  const Timed waiting = takeRound().back();
  EXPECT_EQ(stamps, 0);
  EXPECT_GT(waiting.truth.start, busyUntil);
  EXPECT_TRUE(waiting.isMarked() && waiting.isWithinBound()) << waiting;

  expectLastMeasured([&] { waitForThreads(); });
}

TEST_F(Waits, ForSmsIsMarkedWhereOurKernelsAreRefused) {
  simFail("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU, 1);
  trace();
  expectRounds([&] { waitForThreads(); },
               [&](const Round& round) {
                 const Timed& timed = round.back();
                 return hasWaited(timed) && timed.bound.doubt == TRACECUP_DOUBT_CROWDED;
               });
}

TEST_F(Waits, ForAnEvent) {
  trace();
  expectLastMeasured([&] {
    spinOn(other, kWait);
    spinOn(stream, 0);
    check(cuStreamWaitEvent(stream, record(other), 0));
    spinOn(stream, kBrief);
  });
}

// Unlike a kernel, it has no event that shows its start.
TEST_F(Waits, OfAMemsetForAnEvent) {
  trace();
  expectLastMeasured([&] {
    spinOn(other, kWait);
    spinOn(stream, 0);
    check(cuStreamWaitEvent(stream, record(other), 0));
    check(cuMemsetD8Async(device, 0, 64, stream));
  });
}

TEST_F(Waits, ForHostFunctions) {
  trace();
  expectLastMeasured([&] {
    spinOn(stream, 0);
    for (int i = 0; i < 20; ++i)
      check(cuLaunchHostFunc(
          stream, [](void* /*data*/) {}, nullptr));
    check(cuMemsetD8Async(device, 0, 64, stream));
  });
}

TEST_F(Waits, ForTheLegacyStream) {
  trace();
  expectLastMeasured([&] {
    spinOn(stream, 0);
    spinOn(nullptr, kWait);
    check(cuMemsetD8Async(device, 0, 64, stream));
  });
}

TEST_F(Waits, OfTheLegacyStreamForOthers) {
  trace();
  expectLastMeasured([&] {
    spinOn(nullptr, 0);
    spinOn(stream, kWait);
    check(cuMemsetD8Async(device, 0, 64, nullptr));
  });
}

TEST_F(Waits, ForWorkThatWasQueuedWhileTracingWasOff) {
  trace();
  expectLastMeasured([&] {
    spinUntraced(kWait, stream);
    check(cuMemsetD8Async(device, 0, 64, stream));
  });
}

TEST_F(Waits, ForAnotherProcesssTurn) {
  trace();
  expectLastMeasured([&] {
    letOtherProcessRun();
    spinOn(stream, kBrief);
  });
}

TEST_F(Waits, BehindAnotherStreamInTheHardwareQueue) {
  simSetConnections(1);
  trace();
  expectLastMeasured([&] {
    spinOn(other, kWait);
    spinOn(other, kWait);
    spinOn(stream, kBrief);
  });
}

TEST_F(Waits, ForTheCopyEngine) {
  constexpr size_t kLarge = 8 * kBytes;
  void* from = nullptr;
  CUdeviceptr to = 0;
  check(cuMemAllocHost(&from, kLarge));
  check(cuMemAlloc(&to, kLarge));
  trace();
  const auto submit = [&] {
    spinOn(stream, 5 * kWait);
    check(cuStreamWaitEvent(other, record(stream), 0));
    for (CUstream each : {stream, other}) check(cuMemcpyHtoDAsync(to, from, kLarge, each));
  };
  expectRounds(submit, [](const Round& round) {
    return round[2].truth.start == round[1].truth.end && round[2].error() < 10 * kMicrosecond;
  });
}

// The simulated host takes five times as long to stage the bytes as the bus takes to move them.
TEST_F(Waits, ForTheStagingOfPageableMemory) {
  constexpr size_t kStaged = kBytes / 4;
  trace();
  const auto isTransferAlone = [](const Round& round) {
    return round[0].duration() < 2 * round[0].trueDuration();
  };
  expectRounds([&] { check(cuMemcpyHtoDAsync(device, pageable.data(), kStaged, stream)); },
               isTransferAlone);
  expectRounds([&] { check(cuMemcpyDtoHAsync(pageable.data(), device, kStaged, stream)); },
               isTransferAlone);
}

}  // namespace
}  // namespace simulation

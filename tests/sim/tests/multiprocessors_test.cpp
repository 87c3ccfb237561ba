// Waiting for room on the SMs.
#include <atomic>
#include <thread>

#include "sim/tests/gpu.h"

namespace simulation {
namespace {

constexpr unsigned kSms = 132;

class SimulatedSms : public Gpu {
 protected:
  bool fitsAtOnce(const Launch& how) const {
    const sim::Operation tried = run(0, newStream(), how);
    return tried.start == tried.handedOver + sim::kHandOver;
  }
};

TEST_F(SimulatedSms, RunOutOfThreads) {
  run(kLong, stream, {2 * kSms, 992});
  EXPECT_TRUE(fitsAtOnce({1, 64}));
  EXPECT_FALSE(fitsAtOnce({1, 65}));
}

TEST_F(SimulatedSms, RunOutOfBlocks) {
  run(kLong, stream, {32 * kSms - 1});
  EXPECT_TRUE(fitsAtOnce({}));
  run(kLong, newStream());
  EXPECT_FALSE(fitsAtOnce({}));
}

TEST_F(SimulatedSms, RunOutOfRegisters) {
  check(launch(kernel("many_registers_spin"), stream, {0, kLong}, {kSms, 480}));
  EXPECT_TRUE(fitsAtOnce({1, 256}));
  EXPECT_FALSE(fitsAtOnce({1, 257}));
}

TEST_F(SimulatedSms, RunOutOfStaticAndDynamicSharedMemory) {
  CUfunction function = kernel("shared_memory_spin");
  check(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 160 << 10));
  check(launch(function, stream, {0, kLong}, {kSms, 1, 160 << 10}));
  EXPECT_TRUE(fitsAtOnce({1, 1, 26 << 10}));
  EXPECT_FALSE(fitsAtOnce({1, 1, (26 << 10) + 1}));
}

TEST_F(SimulatedSms, AreSplitBetweenKernelsThatLeaveRoom) {
  const int64_t end = run(kLong, stream, {16, 1024}).end;
  EXPECT_LT(run(2 * kLong, newStream(), {2 * kSms - 16, 1024}).start, end);
  EXPECT_EQ(run(1, newStream()).start, end);
}

TEST_F(SimulatedSms, GoToTheWaitingBlocksOfAGridWhenTheyAreFreed) {
  run(kLong, stream, {kSms, 1024});
  const int64_t end = run(2 * kLong, newStream(), {100 * kSms, 1024}).end;
  EXPECT_EQ(run(1, newStream()).start, end);
}

TEST_F(SimulatedSms, RefuseABlockThatIsTooLarge) {
  EXPECT_EQ(launch(kernel("many_registers_spin"), stream, {}, {1, 513}),
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_EQ(launch(spinKernel, stream, {}, {1, 1, (48 << 10) + 1}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(
      cuFuncSetAttribute(spinKernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 228 << 10),
      CUDA_ERROR_INVALID_VALUE);
}

TEST_F(SimulatedSms, KeepAFootprintStampWaitingWhereASmallStampGetsIn) {
  const int64_t end = run(kLong, stream, {kSms, 1024}).end;
  EXPECT_LT(stamp("tracecup_footprint_16", newStream()).start, end);
  CUstream other = newStream();
  EXPECT_EQ(stamp("tracecup_footprint_128", other, {1, 512}).start, end);
  EXPECT_EQ(run(1, other, {.isProgrammatic = true}).start, end + sim::kProgrammaticGap);
}

TEST_F(SimulatedSms, AStampAppearsInItsTimeWithoutACall) {
  const std::atomic_ref word(*static_cast<uint64_t*>(pinned));
  word = 0;
  run(20 * kMillisecond, stream);
  const int64_t start = stamp("tracecup_footprint_128", stream).start;
  while (word == 0 && now() < start + 50 * kWhile) std::this_thread::yield();
  EXPECT_GE(now(), start);
  EXPECT_NE(word, 0);
}

}  // namespace
}  // namespace simulation

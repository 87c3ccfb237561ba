// Times on the GPU's own clock, as Nsight Systems asks for them.
#include "traced.h"

extern "C" CUptiResult cuptiActivityEnableRawTimestamps(uint8_t mode);

namespace simulation {
namespace {

class RawTimestamps : public Traced {
 protected:
  RawTimestamps() { EXPECT_OK(cuptiActivityEnableRawTimestamps(1)); }

  // Holds kernels' records against their own readings of the clock, until one is close. The
  // simulated driver's stamps can appear late, which puts the others further off than on a GPU.
  void expectToBecomeExact() {
    const auto* own = static_cast<const uint64_t*>(pinned);
    for (const int64_t deadline = deadlineFromNow(); now() < deadline;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(11));  // Until a stamp is due.
      check(launch(spinKernel, stream, {reinterpret_cast<int64_t>(pinned), kBrief}));
      const Kernel kernel = inbox.kernels().back();
      TracecupErrorBound bound{};
      ASSERT_OK(tracecupGetErrorBound(&kernel, &bound));
      const int64_t error = std::abs(static_cast<int64_t>(kernel.end - own[1]));
      ASSERT_LT(error, bound.nanoseconds + kWhile);
      if (error <= bound.nanoseconds && bound.nanoseconds < kBrief) return;
    }
    FAIL() << "no record was close";
  }
};

TEST_F(RawTimestamps, TheFirstIsOnTheGpusClockThoughOtherProcessesHoldTheGpu) {
  const int64_t released = now() + 4 * kWait;
  simRunOtherProcessUntil(released);
  const uint64_t before = simGlobalTimer();
  trace();
  // No kernel comes first, so none has a stamp.
  check(cuMemsetD8Async(device, 0, 1, stream));
  inbox.kernels();
  const auto fill = inbox.delivered<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET).at(0);
  EXPECT_GT(fill.end, before - kWhile);
  EXPECT_LT(fill.end, simGlobalTimer() + kWhile);
}

TEST_F(RawTimestamps, AreOnTheGpusClockAndFollowAJumpOfIt) {
  trace();
  expectToBecomeExact();
  simAdvanceGpuClock(kEndless);
  expectToBecomeExact();
}

TEST_F(RawTimestamps, WithoutOurKernelsTheyAreSaidToBeInexact) {
  simFail("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU, 1);
  trace();
  spinOn(stream, 0);
  const Kernel kernel = inbox.kernels().at(0);
  TracecupErrorBound bound{};
  ASSERT_OK(tracecupGetErrorBound(&kernel, &bound));
  EXPECT_GT(bound.nanoseconds, kSecond);
  EXPECT_EQ(diagnosticCount("raw timestamps are taken from the wall clock"), 1);
}

}  // namespace
}  // namespace simulation

// What a client is told when times are only estimates, or when tracecup has held the program up.
#include <algorithm>

#include "traced.h"

namespace simulation {
namespace {

class Doubts : public Traced {
 protected:
  // Two kernels that take 100 and 300 us, in turn. The poller tells them apart by their blocks.
  void spinInTurn(int times) const {
    for (int i = 0; i < times; ++i) {
      spinOn(stream, 2 * kBrief, {.threads = 32});
      spinOn(stream, 6 * kBrief, {.threads = 64});
    }
  }

  // The poller sees nothing from the first kernel's start until all have ended.
  void runBlind() const {
    check(launch(kernel("overlapping"), stream, {5 * kWait}));
    spinInTurn(20);
    simStallEventQueries(kLong);
    check(cuStreamSynchronize(stream));
    simStallEventQueries(0);
  }

  // The poller sees nothing of the wait, nor of the end of the work that it is for.
  static void waitBlind(const std::function<CUresult()>& wait) {
    simStallEventQueries(kLong);
    std::this_thread::sleep_for(std::chrono::nanoseconds(4 * kBrief));
    check(wait());
    simStallEventQueries(0);
  }

  static bool isGuessedWell(const Timed& timed) {
    return timed.isMarked() && timed.error() < kBrief;
  }

  static bool isAllUnwatched(const Round& round) {
    return std::ranges::all_of(
        round, [](const Timed& timed) { return timed.bound.doubt == TRACECUP_DOUBT_UNWATCHED; });
  }

  static bool isAllMeasured(const Round& round) {
    return std::ranges::all_of(round, &Timed::isMeasured);
  }

  std::vector<CUpti_ActivityOverhead> stalls(CUpti_ActivityOverheadKind kind) {
    auto all = inbox.flushed<CUpti_ActivityOverhead>(CUPTI_ACTIVITY_KIND_OVERHEAD);
    std::erase_if(all, [&](const auto& each) { return each.overheadKind != kind; });
    return all;
  }
};

TEST_F(Doubts, ABlindSpellIsMarkedAndSharedByWhatEachKernelTookBefore) {
  trace();
  expectRounds([&] { spinInTurn(1); }, isAllMeasured);
  expectRounds([&] { runBlind(); },
               [](const Round& round) {
                 std::array<double, 2> shown{};
                 std::array<double, 2> real{};
                 for (size_t i = 1; i < round.size(); ++i) {
                   shown.at(i % 2) += static_cast<double>(round[i].duration());
                   real.at(i % 2) += static_cast<double>(round[i].trueDuration());
                 }
                 return isAllUnwatched(round) && std::abs(shown[0] / real[0] - 1) < 0.1 &&
                        std::abs(shown[1] / real[1] - 1) < 0.1;
               });
}

TEST_F(Doubts, AKernelThatWasNeverMeasuredEndsWhenTheWaitForItReturns) {
  int word = 0;
  const std::vector<std::function<CUresult()>> waits{
      [&] { return cuStreamSynchronize(stream); }, [] { return cuCtxSynchronize(); },
      [&] { return cuMemcpyDtoHAsync(&word, device, sizeof word, stream); }};
  trace();
  for (const auto& wait : waits) {
    const auto submit = [&] {
      spinOn(stream, 5 * kWait);
      waitBlind(wait);
    };
    expectRounds(submit, [](const Round& round) { return isGuessedWell(round[0]); });
  }
}

TEST_F(Doubts, AWaitForTwoStreamsDoesNotStretchTheShorterKernel) {
  CUstream other = nullptr;
  check(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  trace();
  const auto submit = [&] {
    spinOn(other, kWait, {.threads = 64});
    spinOn(stream, 5 * kWait);
    waitBlind([] { return cuCtxSynchronize(); });
  };
  int stretched = 0;
  expectRounds(submit, [&](const Round& round) {
    stretched += std::abs(round[0].end - round[1].truth.end) < kBrief / 5 ? 1 : 0;
    return isAllUnwatched(round);
  });
  // One guess may land there by chance.
  EXPECT_LE(stretched, 1);
}

TEST_F(Doubts, WorkThatIsSentBeforeThePollerSeesItFollowsTheWorkBeforeAndEndsWithTheWait) {
  trace();
  const auto submit = [&] {
    spinOn(stream, kWait, {.threads = 64});
    spinOn(stream, 10 * kWait);
    std::this_thread::sleep_for(std::chrono::nanoseconds(2 * kWait));
    waitBlind([&] {
      const CUresult result = cuStreamSynchronize(stream);
      std::this_thread::sleep_for(std::chrono::nanoseconds(3 * kWait));
      EXPECT_OK(tracecupFlushQuietly());
      return result;
    });
  };
  expectRounds(submit, [](const Round& round) {
    EXPECT_GE(round[1].start, round[0].end);
    return round[0].isClose() && isGuessedWell(round[1]);
  });
}

TEST_F(Doubts, ACleanRunHasNoDiagnostic) {
  trace();
  uint64_t before = 0;
  const auto submit = [&] {
    before = diagnosticCount("");
    spinInTurn(2);
  };
  expectRounds(submit, [&](const Round& round) {
    if (!isAllMeasured(round)) return false;
    EXPECT_EQ(diagnosticCount(""), before);
    return true;
  });
}

TEST_F(Doubts, ADoubtfulRunNamesTheKernelsAndTheSizeOfTheDoubt) {
  trace();
  const auto isNamed = [](const Round& round) {
    uint64_t largest = 0;
    for (size_t i = 1; i < round.size(); ++i)
      largest = std::max(largest, round[i].bound.nanoseconds);
    const std::string microseconds = std::to_string((largest + 999) / 1000);
    return isAllUnwatched(round) &&
           diagnosticCount("spin (100% of the records, by up to " + microseconds + " us)") != 0;
  };
  expectRounds([&] { runBlind(); }, isNamed);
  EXPECT_GT(diagnosticCount("are estimates, because tracecup's polling thread"), 0);
}

TEST_F(Doubts, LoadingOurKernelsIsAnOverheadRecord) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_OVERHEAD});
  const int64_t before = now();
  trace();
  const int64_t after = now();
  const auto found = stalls(CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE);
  ASSERT_EQ(found.size(), 1);
  EXPECT_LT(before, found[0].start);
  EXPECT_LT(found[0].start, found[0].end);
  EXPECT_LT(found[0].end, after);
}

// A launch that finds the poller asleep watches its own kernel, which the slow queries drag out.
TEST_F(Doubts, WatchingForThePollerIsAnOverheadRecord) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_OVERHEAD});
  trace();
  simStallEventQueries(4 * kBrief);
  int64_t before = 0;
  const auto submit = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    before = now();
    spinOn(stream, kBrief);
  };
  expectRounds(submit, [&](const Round& /*round*/) {
    return std::ranges::any_of(
        stalls(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION), [&](const auto& each) {
          return before < each.start && each.start + 4 * kBrief <= each.end && each.end < submitted;
        });
  });
}

TEST_F(Doubts, OnlyGpuWorkWithTimesHasAnErrorBound) {
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  trace();
  spinOn(stream, 0);
  check(cuStreamSynchronize(stream));
  spinOn(stream, kLong);
  ASSERT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const auto kernels = inbox.delivered<Kernel>(kKernels);
  const Call call = inbox.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER).at(0);

  TracecupErrorBound bound{};
  EXPECT_OK(tracecupGetErrorBound(&kernels.at(0), &bound));
  EXPECT_GT(bound.nanoseconds, 0);
  EXPECT_EQ(tracecupGetErrorBound(&kernels.at(1), &bound), CUPTI_ERROR_NOT_READY);
  EXPECT_EQ(tracecupGetErrorBound(&call, &bound), CUPTI_ERROR_INVALID_KIND);
  EXPECT_EQ(tracecupGetErrorBound(nullptr, &bound), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(tracecupGetErrorBound(kernels.data(), nullptr), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(cuptiGetLastError(), CUPTI_ERROR_INVALID_PARAMETER);
}

}  // namespace
}  // namespace simulation

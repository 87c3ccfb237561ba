// What the timer takes from the process.
#include <algorithm>

#include "cores.h"
#include "support/graphs.h"
#include "traced.h"

namespace simulation {
namespace {

int64_t timeOn(clockid_t clock) {
  timespec time{};
  EXPECT_EQ(clock_gettime(clock, &time), 0);
  return time.tv_sec * static_cast<int64_t>(kSecond) + time.tv_nsec;
}

// The clock's id is made as pthread_getcpuclockid makes it.
int64_t cpuTimeOfPoller() {
  return timeOn(static_cast<clockid_t>(~static_cast<unsigned>(pollerThread().value()) << 3U | 6U));
}

class Cost : public Traced {
 protected:
  int64_t medianStep() const {
    std::vector<int64_t> steps;
    while (steps.size() < 101) {
      const int64_t began = now();
      for (int i = 0; i < 3; ++i) spinOn(stream, kBrief);
      check(cuStreamSynchronize(stream));
      steps.push_back(now() - began);
    }
    std::ranges::sort(steps);
    return steps[steps.size() / 2];
  }
};

TEST_F(Cost, AProcessThatTracesNoGpuWorkGetsNoneFromUs) {
  const auto ownCalls = [] {
    uint64_t calls = 0;
    for (const char* name : {"cuModuleLoadData", "cuLaunchKernelEx", "cuEventCreate",
                             "cuEventRecord", "cuMemHostAlloc", "cuMemAlloc_v2"})
      calls += simCallCount(name);
    return calls;
  };
  // The fixture's own: two modules and an allocation.
  constexpr uint64_t kFixtures = 3;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION});
  const support::Graph graph(*this);
  graph.spin(0);
  check(spin(0));
  check(cuMemsetD8Async(device, 0, 1, stream));
  check(cuGraphLaunch(graph.instantiate(), stream));
  EXPECT_TRUE(inbox.kernels().empty());
  EXPECT_EQ(ownCalls(), kFixtures);
  EXPECT_EQ(sim::operations().size(), 4);
  EXPECT_FALSE(pollerThread());

  trace();
  EXPECT_GT(ownCalls(), kFixtures);
}

TEST_F(Cost, ThePollerUsesNoCpuWhileNothingIsUnfinished) {
  trace();
  medianStep();
  takeRound();
  // It stays up for a moment, which on a busy machine can come late.
  int64_t used = 0;
  for (int turn = 0; turn < 100; ++turn) {
    const int64_t before = cpuTimeOfPoller();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    used = cpuTimeOfPoller() - before;
    if (used == 0) break;
  }
  EXPECT_EQ(used, 0);
  EXPECT_GT(cpuTimeOfPoller(), 0);
}

TEST_F(Cost, OnOneCoreALoopOfLaunchesKeepsItsSpeed) {
  keepToThisCore();
  const int64_t untraced = medianStep();
  trace();
  int64_t traced = INT64_MAX;
  for (int turn = 0; turn < 20 && traced > untraced * 5 / 4; ++turn) traced = medianStep();
  EXPECT_LE(traced, untraced * 5 / 4);
  EXPECT_TRUE(pollerThread());
}

TEST_F(Cost, OnOneCoreThePollerGivesWayToAThreadThatComputes) {
  keepToThisCore();
  trace();
  // The thread names itself, so it is found only once it has had the core.
  medianStep();
  for (int turn = 0; turn < 5000 && !pollerThread(); ++turn)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  // Each kernel is too short to be slept through.
  for (int i = 0; i < 1000; ++i) spinOn(stream, 20 * kBrief);
  const int64_t before = cpuTimeOfPoller();
  constexpr int64_t kWork = 50 * kMillisecond;
  for (const int64_t until = timeOn(CLOCK_THREAD_CPUTIME_ID) + kWork;
       timeOn(CLOCK_THREAD_CPUTIME_ID) < until;) {
  }
  EXPECT_LT(cpuTimeOfPoller() - before, kWork / 4);
}

TEST_F(Cost, EventsAreReusedWhateverBecomesOfALaunchOrItsStream) {
  trace();
  size_t events = 0;
  for (int round = 0; round < 30; ++round) {
    if (round == 10) events = simEventCount();
    for (int i = 0; i < 50; ++i) {
      CUstream brief = newStream();
      spinOn(brief, 0, kFull);
      spinOn(stream, 0);
      EXPECT_NE(launch(spinKernel, brief, {}, {.threads = 4096}), CUDA_SUCCESS);
      check(cuStreamDestroy(brief));
    }
    ASSERT_EQ(takeRound().size(), 100);
  }
  EXPECT_LT(simEventCount(), events + 500);
}

}  // namespace
}  // namespace simulation

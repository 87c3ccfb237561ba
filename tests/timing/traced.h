// The built library on the simulated driver, whose log says when each operation really ran.
#pragma once

#include <functional>
#include <ostream>

#include "hazards/hazards.h"
#include "sim/tests/gpu.h"

namespace simulation {

// A kernel to be timed, and what it waits for.
constexpr int64_t kBrief = 50 * kMicrosecond;
constexpr int64_t kWait = kMillisecond;
// Takes all threads of every SM.
constexpr Launch kFull{.blocks = 2 * 132, .threads = 1024};

// A record beside the truth, both on CLOCK_MONOTONIC.
struct Timed {
  int64_t duration() const { return end - start; }
  int64_t trueDuration() const { return truth.end - truth.start + sim::kDispatch; }
  // The largest error of the start, the end and the duration. The dispatch may fall at either end.
  int64_t error() const;
  bool isWithinBound() const { return error() <= bound.nanoseconds + lateness; }
  bool isMarked() const { return bound.doubt != TRACECUP_DOUBT_NONE; }
  // Whether it is marked as well depends on how quickly this machine polls.
  bool isClose() const { return error() <= bound.nanoseconds && bound.nanoseconds < kBrief / 2; }
  bool isMeasured() const { return isClose() && !isMarked(); }

  int64_t start = 0;
  int64_t end = 0;
  TracecupErrorBound bound{};
  sim::Operation truth;
  // By how much the simulation may have misled the library, with a slow return or a late stamp. One
  // word that appears late also shifts later stamps, through the GPU's clock.
  int64_t lateness = 0;
};

std::ostream& operator<<(std::ostream& out, const Timed& timed);

using Round = std::vector<Timed>;

// Until when a test may try for a round that the poller has watched. PATIENCE_MS sets how long.
int64_t deadlineFromNow();

class Traced : public Gpu {
 protected:
  Traced();

  // Kernels, copies and memsets, from here on.
  static void trace();
  static void stopTracing();

  void spinOn(CUstream on, int64_t nanoseconds, const Launch& how = {}) const {
    check(launch(spinKernel, on, {0, nanoseconds}, how));
  }

  // Waits for the GPU, and gives what was submitted since the last time, in that order.
  Round takeRound();

  // A busy machine can keep the poller from looking, or the program from making the hard case. So
  // this repeats `submit` until `isRight` has held a few times, and fails if it never does. All
  // rounds must keep their bounds, but for the odd one in which the simulation was interrupted.
  void expectRounds(const std::function<void()>& submit,
                    const std::function<bool(const Round&)>& isRight);

  // Only a poller that has a core sees such a turn, so a round that has one need not keep its
  // bounds.
  void letOtherProcessRun();

  // Among the operations since the last round.
  static size_t stampCount();

  Inbox inbox;
  // When the last `submit` returned, and how many stamps it got.
  int64_t submitted = 0;
  size_t stamps = 0;

 private:
  size_t buffersTaken_ = 0;
  int64_t lateness_ = 0;
  bool hadOtherProcess_ = false;
};

}  // namespace simulation

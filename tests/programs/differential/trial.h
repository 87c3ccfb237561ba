// Runs programs untraced and traced in turns, and keeps what came of it.
#pragma once

#include <span>

#include "bench/native/harness.h"
#include "programs/differential/truth.h"

namespace tracecup::differential {

// A sample for each turn.
struct Turns {
  bench::Samples finish;
  bench::Samples lastKernel;
  bench::Samples inCalls;
  Run latest;
};

struct Trial {
  // How far the time to finish is from untraced, as a share of what is allowed. It is the nearer of
  // the best turns and the median ones, since noise upsets the medians and a lucky race the best.
  double drift() const;
  bool wasCut() const { return isSkipped || deadlocked; }

  Program program;
  Turns untraced;
  Turns traced;
  // It timed out untraced, or only traced.
  bool isSkipped = false;
  bool deadlocked = false;
  std::string mismatch;
  std::vector<Finding> findings;
};

// Tracing is switched once a turn for the whole batch. The trials must not move afterwards.
void runBatch(Runner& runner, std::span<Trial> batch, size_t turns);

}  // namespace tracecup::differential

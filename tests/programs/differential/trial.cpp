#include "programs/differential/trial.h"

#include <algorithm>
#include <cmath>

namespace tracecup::differential {
namespace {

// A program that seems to miss gets this many times the turns, in case the host was disturbed.
constexpr size_t kPersistence = 3;

double driftOf(double untraced, double traced) {
  return std::abs(traced - untraced) / (0.03 * untraced + 20'000);
}

void takeTurn(Runner& runner, Trial& trial, bool isTraced, bool keepsFindings) {
  if (trial.wasCut()) return;
  Turns& turns = isTraced ? trial.traced : trial.untraced;
  const Run& run = turns.latest = runner.run(trial.program, isTraced);
  if (run.timedOut) {
    (isTraced ? trial.deadlocked : trial.isSkipped) = true;
    return;
  }
  double inCalls = 0;
  for (const Observed& each : run.operations) inCalls += each.call.length();
  turns.finish.push_back(run.finish - run.release);
  turns.lastKernel.push_back(lastKernelEnd(run));
  turns.inCalls.push_back(inCalls);
  if (!run.mismatch.empty()) {
    trial.mismatch = run.mismatch;
  } else if (isTraced && keepsFindings) {
    const std::vector<Finding> findings = examine(trial.program, run);
    trial.findings.insert(trial.findings.end(), findings.begin(), findings.end());
  }
}

void takeTurns(Runner& runner, const std::vector<Trial*>& trials, bool keepsFindings) {
  for (Trial* trial : trials) takeTurn(runner, *trial, false, false);
  runner.startRecords();
  for (Trial* trial : trials) takeTurn(runner, *trial, true, keepsFindings);
  runner.stopRecords();
}

}  // namespace

double Trial::drift() const {
  if (wasCut()) return 0;
  return std::min(driftOf(std::ranges::min(untraced.finish), std::ranges::min(traced.finish)),
                  driftOf(bench::median(untraced.finish), bench::median(traced.finish)));
}

void runBatch(Runner& runner, std::span<Trial> batch, size_t turns) {
  std::vector<Trial*> trials;
  for (Trial& trial : batch) trials.push_back(&trial);
  for (size_t i = 0; i < turns; ++i) takeTurns(runner, trials, true);
  std::erase_if(trials, [](const Trial* trial) { return trial->drift() <= 1; });
  for (size_t i = turns; i < kPersistence * turns && !trials.empty(); ++i)
    takeTurns(runner, trials, false);
}

}  // namespace tracecup::differential

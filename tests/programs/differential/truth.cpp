#include "programs/differential/truth.h"

#include <algorithm>
#include <cmath>

namespace tracecup::differential {
namespace {

// More than a launch takes to start on an idle GPU.
constexpr double kRealWait = 10'000;

double beyond(double value, double low, double high) {
  return value < low ? value - low : std::max(value - high, 0.0);
}

bool follows(const Operation& operation, size_t other) {
  return operation.previous == other || operation.awaited == other ||
         std::ranges::count(operation.alsoAfter, other) != 0;
}

// Null if it follows a copy, a memset or a disabled node, whose true end is unknown.
std::optional<double> readyTime(const Program& program, const Run& run, size_t index) {
  const Operation& operation = program.operations[index];
  double ready = run.operations[index].call.end;
  for (size_t other = 0; other < index; ++other) {
    if (!follows(operation, other)) continue;
    if (!timesItself(program.operations[other])) return std::nullopt;
    ready = std::max(ready, run.operations[other].own.end);
  }
  return ready;
}

void examineKernel(const Run& run, Finding& finding) {
  const Interval own = finding.seen.own;
  const Interval shown = finding.seen.shown;
  // A kernel cannot see how much of the dispatch came before it, and how much after.
  finding.startError =
      beyond(shown.start, own.start - kDispatch - run.slack, own.start + run.slack);
  finding.endError = beyond(shown.end, own.end - run.slack, own.end + kDispatch + run.slack);
  finding.durationError = beyond(shown.length() - own.length() - kDispatch, -run.tick, run.tick);
}

void examineCompany(const Program& program, const Run& run, Finding& finding) {
  const Operation& kernel = program.operations[finding.index];
  const Interval own = finding.seen.own;
  const double ready = readyTime(program, run, finding.index).value_or(own.start);
  finding.delay = own.start - ready;
  finding.overlappedPrimary =
      kernel.kind == Kind::kDependent && own.start < run.operations[*kernel.previous].own.end;
  for (size_t i = 0; i < program.operations.size(); ++i) {
    const Operation& other = program.operations[i];
    const Interval theirs = run.operations[i].own;
    if (!timesItself(other) || other.stream == kernel.stream) continue;
    finding.overlappedOthers |= theirs.start < own.end && own.start < theirs.end;
    const double blocked = std::min(theirs.end, own.start) - std::max(theirs.start, ready);
    finding.waitedForSms |= fills(other.kind) && blocked > kRealWait;
  }
}

void examineTransfer(const Program& program, const Run& run, Finding& finding) {
  const Operation& transfer = program.operations[finding.index];
  Interval room{std::max(finding.seen.call.start, run.release), run.finish};
  for (size_t i = 0; i < program.operations.size(); ++i) {
    const Operation& other = program.operations[i];
    if (!timesItself(other)) continue;
    const bool isOrdered =
        other.stream == transfer.stream || follows(transfer, i) || follows(other, finding.index);
    const Interval own = run.operations[i].own;
    if (isOrdered && i < finding.index) room.start = std::max(room.start, own.end - run.slack);
    if (isOrdered && i > finding.index) room.end = std::min(room.end, own.start + run.slack);
  }
  finding.seen.own = room;
  finding.startError = beyond(finding.seen.shown.start, room.start, room.end);
  finding.endError = beyond(finding.seen.shown.end, room.start, room.end);
  finding.durationError = beyond(finding.seen.shown.length(), 0, room.length());
}

}  // namespace

double Finding::error() const {
  return std::max({std::abs(startError), std::abs(endError), std::abs(durationError)});
}

std::vector<Finding> examine(const Program& program, const Run& run) {
  std::vector<Finding> findings;
  for (size_t i = 0; i < program.operations.size(); ++i) {
    if (program.operations[i].isDisabled) continue;
    Finding finding{&program, i, program.operations[i].kind, run.operations[i]};
    if (isKernel(finding.kind)) {
      examineKernel(run, finding);
      examineCompany(program, run, finding);
    } else {
      examineTransfer(program, run, finding);
    }
    findings.push_back(finding);
  }
  return findings;
}

double lastKernelEnd(const Run& run) {
  double last = run.release;
  for (const Observed& each : run.operations) last = std::max(last, each.own.end);
  return last - run.release;
}

}  // namespace tracecup::differential

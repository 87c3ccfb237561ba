#include "analysis/steps/what_if.h"

namespace tracecup::analysis {
namespace {

// Between two kernels that are both queued.
constexpr uint64_t kLeastGap = 1000;
// With this many launches pending, or this long in one, the host is waiting for room in a queue.
constexpr uint32_t kFullQueue = 512;
constexpr int64_t kLongestLaunch = 200'000;
// A wait that is over sooner had nothing to wait for.
constexpr int64_t kShortestWait = 20'000;

int64_t timeFrom(uint64_t from, uint64_t until) {
  return until > from ? static_cast<int64_t>(until - from) : 0;
}

}  // namespace

WhatIf::WhatIf(const Walk& walk, const std::vector<Hypothesis>& hypotheses) : walk_(walk) {
  for (const Hypothesis& each : hypotheses) cases_.push_back({each});
}

void WhatIf::setGpuLead(Case& each, int64_t lead) const {
  if (walk_.step()) each.saved += lead - each.gpuLead;
  each.gpuLead = lead;
}

void WhatIf::finishLastMove() {
  if (!lastMove_) return;
  const Move& move = *lastMove_;
  const uint64_t busyUntil = walk_.busyUntil();
  const int64_t waited = timeFrom(move.callStart, std::min(move.end, busyUntil));
  const bool hasCaughtUp = move.blocks() && (busyUntil <= move.end || waited >= kShortestWait);
  const bool isHeldBack = move.launchNumber && (wasQueueFull_ || waited >= kLongestLaunch);
  if (!hasCaughtUp && !isHeldBack) return;
  for (Case& each : cases_) {
    if (each.hypothesis.covers(lastProblem_, move.site)) continue;
    const int64_t most = hasCaughtUp ? each.gpuLead + timeFrom(busyUntil, move.callStart)
                                     : std::max(each.gpuLead, each.hostLead);
    each.hostLead = std::min(each.hostLead + waited, most);
  }
}

void WhatIf::onMove(const Move& move) {
  finishLastMove();
  lastMove_ = move;
  lastProblem_ = move.problem();
  const int64_t time = timeFrom(move.start, move.end);
  for (Case& each : cases_)
    each.hostLead += each.hypothesis.covers(lastProblem_, move.site) ? time : 0;
  if (!move.launchNumber) return;
  wasQueueFull_ = *move.launchNumber - lastStarted_ >= kFullQueue;
  const size_t first = *move.launchNumber % RecentCalls<Launch>::kKept * cases_.size();
  leadsAtLaunch_.resize(std::max(leadsAtLaunch_.size(), first + cases_.size()));
  for (size_t at = 0; at < cases_.size(); ++at) leadsAtLaunch_[first + at] = cases_[at].hostLead;
}

void WhatIf::onGap(const Work& work) {
  const Launch* launch = work.launch;
  if (launch == nullptr) return;
  lastStarted_ = launch->number;
  const uint64_t start = work.span.start;
  const uint64_t ready = std::min(start, launch->submitted + kLaunchLatency);
  // Time in which the GPU had the work and did not start it would pass all the same.
  const int64_t closable =
      launch->submitted > work.idleSince ? timeFrom(work.idleSince + kLeastGap, ready) : 0;
  const std::optional<Problem> problem = work.problem();
  const size_t first = launch->number % RecentCalls<Launch>::kKept * cases_.size();
  for (size_t at = 0; at < cases_.size(); ++at) {
    Case& each = cases_[at];
    const bool isGone =
        problem == Problem::kPageableCopy && each.hypothesis.covers(problem, work.site);
    setGpuLead(each, std::min(each.gpuLead + (isGone ? timeFrom(work.idleSince, start) : closable),
                              leadsAtLaunch_[first + at] + timeFrom(ready, start)));
  }
}

void WhatIf::onExposed(const Exposure& work, uint64_t time) {
  if (!work.problem) return;
  for (Case& each : cases_) {
    if (each.hypothesis.covers(work.problem, work.site))
      setGpuLead(each, each.gpuLead + static_cast<int64_t>(time));
  }
}

}  // namespace tracecup::analysis

#include "graph/stamps/run.h"

#include <algorithm>
#include <utility>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "driver/scopes.h"
#include "timing/estimation/estimate.h"

namespace tracecup::graph {
namespace {

using timing::TurnLog;

// From the last mark until the launch is seen to have ended.
constexpr timing::Window kTail{1500, 7000};
// By which the GPU's clock may part from the host's.
constexpr Nanoseconds kDriftsOnePartIn = 50'000;

// When the first mark ran, by the launch's end as far as that tells, and else by its start.
timing::Estimate beginOf(const timing::Operation& launch, Nanoseconds span) {
  const timing::Interval& whole = *launch.interval;
  const timing::Window& end = launch.seen.end;
  timing::Estimate first{{end.earliest - kTail.latest - span, end.latest - kTail.earliest - span}};
  first.earliest = first.nearestTo(whole.start + kStampLag - whole.error);
  first.latest = first.nearestTo(whole.start + kStampLag + whole.error);
  const bool trustsEnd = whole.error > kTail.width() && isAnchor(launch.seen);
  first.best = trustsEnd ? first.middle() : first.nearestTo(whole.start + kStampLag);
  first.best = std::max(first.best, launch.submitted.callStart + kStampLag);
  return first;
}

}  // namespace

Run::Run(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan, timing::Arena& pinned,
         std::shared_ptr<timing::Arena::Block> words, std::shared_ptr<timing::Arena::Block> mirror,
         const TurnLog* log)
    : timer_(timer),
      plan_(std::move(plan)),
      words_(std::move(words)),
      mirror_(std::move(mirror)),
      log_(log) {
  published_.emplace(pinned, plan_->stamps.size() + 2);
}

Run::Run(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan)
    : timer_(timer), plan_(std::move(plan)), events_(plan_->stamps.size()) {
  try {
    for (size_t stamp = 0; stamp < events_.size(); ++stamp) {
      if (stamp != plan_->publish) events_[stamp] = timer_.events().take();
    }
  } catch (const driver::Error&) {
    for (CUevent event : events_) timer_.events().giveBack(event);
    throw;
  }
}

Run::~Run() {
  for (CUevent event : events_) timer_.events().giveBack(event);
  if (!mayBeRunning_ || !published_) return;
  published_->abandon();
  words_->abandon();
  if (mirror_) mirror_->abandon();
}

Progress Run::progress() const {
  const auto held = timer_.holdPhase();
  // The memory goes with the context.
  if (!mirror_ || timer_.phase() != timing::ContextState::Phase::kOpen) return {};
  std::vector<uint64_t> times(plan_->stamps.size());
  for (size_t stamp = 0; stamp < times.size(); ++stamp)
    times[stamp] = std::atomic_ref(mirror_->words()[stamp]).load();
  return Progress::of(*plan_, times);
}

// For the stamps outside conditional bodies.
std::vector<Nanoseconds> Run::timesSinceBegin() const {
  std::vector<Nanoseconds> times(plan_->stamps.size());
  std::optional<driver::InContext> inContext;
  if (!published_) inContext.emplace(timer_.context().handle);
  for (size_t stamp = 0; stamp < times.size(); ++stamp) {
    if (plan_->stamps[stamp].scope != 0 || stamp == plan_->publish) continue;
    if (published_) {
      times[stamp] = static_cast<Nanoseconds>(published()[stamp] - published()[Plan::kBegin]);
    } else {
      float milliseconds = 0;
      driver::check(
          driver::cuEventElapsedTime(&milliseconds, events_[Plan::kBegin], events_[stamp]));
      times[stamp] = rounded(static_cast<double>(milliseconds) * kMillisecond);
    }
  }
  return times;
}

// A body's turn ends before its next begins, so a stamp that comes again starts a new one.
void Run::readTurns(NodeTimer& timer, Nanoseconds begin) const {
  const size_t count = plan_->stamps.size();
  std::vector<Nanoseconds> times(count);
  std::vector<std::vector<uint32_t>> seen(plan_->workByScope.size());
  // The first turn after a loss may lack stamps, and then no stamp comes again as the next begins.
  std::vector<bool> isAfterLoss(seen.size());
  const auto endTurn = [&](uint32_t scope) {
    if (!seen[scope].empty()) timer.addTurn(scope, times);
    for (const uint32_t stamp : seen[scope]) times[stamp] = 0;
    seen[scope].clear();
    isAfterLoss[scope] = false;
  };
  const auto* ring = reinterpret_cast<const TurnLog::Entry*>(log_->ring.words());
  const auto firstAddress = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(words_->words()));
  const uint64_t end = published()[count + 1];
  const uint64_t written = end - published()[count];
  bool followsLoss = written > TurnLog::kCapacity;
  for (uint64_t left = std::min<uint64_t>(written, TurnLog::kCapacity); left != 0; --left) {
    const TurnLog::Entry entry = ring[(end - left) % TurnLog::kCapacity];
    const bool isOverwritten = entry.number != static_cast<uint32_t>(end - left);
    if (std::exchange(followsLoss, isOverwritten) && !isOverwritten) {
      for (uint32_t scope = 1; scope < seen.size(); ++scope) endTurn(scope);
      isAfterLoss.assign(seen.size(), true);
    }
    const uint32_t stamp = (entry.address - firstAddress) / sizeof(uint64_t);
    // Other graphs write there too.
    if (isOverwritten || stamp >= count) continue;
    const Plan::Stamp& own = plan_->stamps[stamp];
    if (times[stamp] != 0 || (isAfterLoss[own.scope] && own.role == Layout::Role::kEntry))
      endTurn(own.scope);
    times[stamp] = begin + static_cast<Nanoseconds>(entry.time - published()[Plan::kBegin]);
    seen[own.scope].push_back(stamp);
  }
  for (uint32_t scope = 1; scope < seen.size(); ++scope) endTurn(scope);
}

// The word of a stamp in a conditional body counts its turns.
std::vector<uint64_t> Run::lostTurns(std::span<const NodeTime> found) const {
  std::vector<uint64_t> lost(plan_->work.size());
  for (size_t place = 0; place < lost.size(); ++place) {
    const uint32_t stamp = plan_->work[place].marks.end;
    lost[place] = plan_->stamps[stamp].scope != 0 ? published()[stamp] : 1;
  }
  for (const NodeTime& node : found) lost[node.place] -= lost[node.place] != 0 ? 1 : 0;
  return lost;
}

std::optional<Run::Times> Run::read(const timing::Operation& launch,
                                    std::span<const NodeWork> work) try {
  mayBeRunning_ = false;
  const auto held = timer_.holdPhase();
  if (timer_.phase() == timing::ContextState::Phase::kClosed)
    throw driver::Error(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  std::vector<Nanoseconds> times = timesSinceBegin();
  const Nanoseconds span = *std::max_element(times.begin(), times.end());
  timing::Estimate begin = beginOf(launch, span);
  // Earlier launches tell it too. In a crowd the last stamp may have waited, and this one tells
  // none.
  if (published_ && !launch.submitted.isCrowded) {
    const timing::Window narrowed =
        timer_.device().graphClock.add(published()[Plan::kBegin], begin);
    begin = {narrowed, std::max(narrowed.nearestTo(begin.best), launch.submitted.callStart)};
  }
  for (Nanoseconds& time : times) time += begin.best;

  NodeTimer timer(*plan_, work, launch.context->occupancy(), !published_, begin.error());
  timer.addTurn(0, times);
  if (log_ != nullptr) readTurns(timer, begin.best);
  Times result{timer.finish(launch.submitted.isCrowded)};
  for (NodeTime& node : result.nodes) node.interval.error += span / kDriftsOnePartIn;
  if (log_ != nullptr) result.lost = lostTurns(result.nodes);
  return result;
} catch (const driver::Error& error) {
  warn(diagnostic::kNoTimes,
       formatted("the times in a graph could not be read ({}); it is recorded without times",
                 error.what()));
  return std::nullopt;
}

}  // namespace tracecup::graph

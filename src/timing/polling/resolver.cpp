#include "timing/polling/resolver.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/driver.h"

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kLongestWaitForAnchor = 50 * kMillisecond;
constexpr Nanoseconds kIdleStreamLifetime = 100 * kMillisecond;
// Beside other streams' work, an end can take this much longer to show.
constexpr Nanoseconds kSlowestCompletion = 2 * kMicrosecond;
constexpr size_t kMostDrains = 4096;
constexpr Nanoseconds kLongestWaitForDrains = 5 * kMillisecond;
// A duration counts as measured if both windows together are no wider than this and a tenth of it.
constexpr Nanoseconds kWidestMeasured = 5 * kMicrosecond;
constexpr Nanoseconds kWidestLatencySample = 1500;

void explainMissingTimes(CUresult status) {
  if (status == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
    return warn(
        diagnostic::kNoTimes,
        "GPU work had not finished when its context was destroyed; it is recorded without times");
  }
  warn(diagnostic::kNoTimes,
       formatted("the time of some GPU work could not be read ({}); it is recorded without times",
                 driver::errorName(status)));
}

void markSettled(Operation& operation, std::optional<Interval> interval) {
  operation.interval = interval;
  operation.isSettled = true;
  operation.release();
}

uint64_t keyOfPair(uint64_t previousKey, const Work& work) {
  return keyOf({previousKey, work.key});
}

}  // namespace

void Resolver::noteDrain(const Drain& drain) {
  if (!newDrainsLock_.tryLockFor(kLongestWaitForDrains)) return;
  const std::lock_guard lock(newDrainsLock_, std::adopt_lock);
  if (newDrains_.size() == kMostDrains)
    newDrains_.erase(newDrains_.begin(), newDrains_.begin() + kMostDrains / 2);
  newDrains_.push_back(drain);
}

void Resolver::takeNewDrains() {
  if (!newDrainsLock_.tryLockFor(kLongestWaitForDrains)) return;
  const std::lock_guard lock(newDrainsLock_, std::adopt_lock);
  drains_.insert(drains_.end(), newDrains_.begin(), newDrains_.end());
  newDrains_.clear();
  while (drains_.size() > kMostDrains) drains_.pop_front();
}

const Drain* Resolver::drainOf(const Operation& operation, Window window) const {
  const Submitted& submitted = operation.submitted;
  auto drain = std::partition_point(drains_.begin(), drains_.end(), [&](const Drain& each) {
    return each.call.latest < window.earliest;
  });
  for (; drain != drains_.end() && drain->call.latest < window.latest; ++drain) {
    const bool covers =
        drain->context == operation.context && drain->call.earliest >= submitted.callReturn &&
        (drain->streamId == Drain::kEveryStream || drain->streamId == submitted.streamId);
    if (covers) return &*drain;
  }
  return nullptr;
}

void Resolver::applyDrains(Operation& operation) {
  Window& end = operation.seen.end;
  if (const Drain* drain = drainOf(operation, end)) end.latest = end.nearestTo(drain->call.latest);
}

// Only for the last operation that a wait covers, and only if nothing showed its end sooner.
Nanoseconds Resolver::likelyEndOf(std::span<const Operation* const> run, size_t place,
                                  Window end) const {
  const Drain* drain = drainOf(*run[place], {end.latest, end.latest + 1});
  if (drain == nullptr) return 0;
  const bool coversNext =
      place + 1 < run.size() && run[place + 1]->submitted.callReturn <= drain->call.earliest;
  return coversNext ? 0 : drain->likelyEnd;
}

std::vector<Interval> Resolver::estimateDrained(std::span<const Operation* const> run,
                                                Nanoseconds time) {
  std::deque<Submitted> calls;
  std::deque<Seen> windows;
  steps_.clear();
  for (const Operation* operation : run) {
    Submitted& call = calls.emplace_back(operation->submitted);
    Nanoseconds drained = call.callReturn;
    if (call.work.progress != Progress::kFinished) {
      const Drain* drain = drainOf(*operation, {call.callReturn, time});
      if (drain == nullptr) break;
      drained = drain->call.latest;
    }
    if (drained > time) break;
    call.signal = StartSignal::kNone;
    windows.push_back({.start = {call.callStart}, .end = {call.callStart, drained}});
    steps_.push_back({&call,
                      &windows.back(),
                      history_.find(call.work.key),
                      {},
                      likelyEndOf(run, steps_.size(), windows.back().end)});
  }
  if (steps_.empty()) return {};
  const auto stream = streams_.find(run.front()->submitted.streamId);
  estimate(steps_, stream != streams_.end() ? stream->second.previous : Timing{}, platform_);
  std::vector<Interval> intervals;
  for (const Step& step : steps_) {
    Interval& interval = intervals.emplace_back(step.timing.interval());
    // What else the stream has waited for is not known here.
    interval.setError(std::max(interval.error, step.seen->end.width()), Doubt::kUnwatched);
  }
  return intervals;
}

void Resolver::add(Operation& operation) {
  Seen& seen = operation.seen;
  if (seen.status != CUDA_SUCCESS) {
    if (operation.submitted.work.kind != WorkKind::kMarker) explainMissingTimes(seen.status);
    return markSettled(operation, std::nullopt);
  }
  if (seen.end.width() > kMicrosecond) applyDrains(operation);
  if (seen.gpuTime != 0) seen.start = clock_.add(seen.gpuTime, seen.start);
  Stream& stream = streams_[operation.submitted.streamId];
  // A call that has waited for its own work, or watched it, has seen the end of what came before.
  for (size_t earlier = stream.unsettled.size(); earlier-- > 0;) {
    Window& end = stream.unsettled[earlier]->seen.end;
    if (end.latest <= seen.end.latest || operation.submitted.isShared) break;
    end.latest = end.nearestTo(seen.end.latest);
  }
  stream.unsettled.push_back(&operation);
  stream.lastUsed = seen.end.latest;
}

void Resolver::settle(OperationQueue& finished, bool atOnce) {
  takeNewDrains();
  finished.drain([&](Operation& operation) { add(operation); });
  const Nanoseconds now = hostNow();
  // First what was seen well, so that every stream's blind spells can go by it.
  for (auto& [id, stream] : streams_) settleRuns(stream, false);
  for (auto& [id, stream] : streams_) {
    if (stream.unsettled.empty()) continue;
    if (atOnce || now - stream.unsettled.front()->seen.end.latest > kLongestWaitForAnchor)
      settleRuns(stream, true);
  }
  std::erase_if(streams_, [&](const auto& entry) {
    return entry.second.unsettled.empty() && now - entry.second.lastUsed > kIdleStreamLifetime;
  });
}

void Resolver::settleRuns(Stream& stream, bool all) {
  std::vector<Operation*>& unsettled = stream.unsettled;
  auto first = unsettled.begin();
  for (auto each = first; each != unsettled.end(); ++each) {
    const Seen& seen = (*each)->seen;
    const auto next = each + 1;
    const bool endsRun = next == unsettled.end()
                             ? all || isAnchor(seen)
                             : isAnchor(seen) && (*next)->seen.end.earliest > seen.end.earliest;
    if (!endsRun) continue;
    settleRun(stream, {first, next});
    first = next;
  }
  unsettled.erase(unsettled.begin(), first);
}

void Resolver::settleRun(Stream& stream, std::span<Operation* const> run) {
  steps_.clear();
  uint64_t previousKey = stream.previous.key;
  for (size_t i = 0; i < run.size(); ++i) {
    const Operation& operation = *run[i];
    const Work& work = operation.submitted.work;
    steps_.push_back({&operation.submitted, &operation.seen, history_.find(work.key),
                      work.overlaps ? history_.find(keyOfPair(previousKey, work)) : Usual{},
                      isAnchor(operation.seen) ? 0 : likelyEndOf(run, i, operation.seen.end)});
    previousKey = work.key;
  }
  estimate(steps_, stream.previous, platform_);
  for (size_t i = 0; i < run.size(); ++i) {
    const Step& step = steps_[i];
    if (step.timing.kind != WorkKind::kMarker) learnFrom(step, stream.previous);
    stream.previous = step.timing;
    Interval interval = step.timing.interval();
    if (step.submitted->hasCompany) interval.error += kSlowestCompletion;
    markSettled(*run[i], interval);
  }
}

void Resolver::learnFrom(const Step& step, const Timing& previous) {
  const Timing& timing = step.timing;
  const Work& work = step.submitted->work;
  const Nanoseconds duration = timing.end.best - timing.start.best;
  if (timing.start.error() + timing.end.error() > kWidestMeasured + duration / 10)
    return history_.addLimit(work.key, timing.end.latest - timing.start.earliest);
  history_.add(work.key, duration);
  if (step.submitted->signal == StartSignal::kHandover) learnLatency(step, previous);
  const bool showsOverlap = work.overlaps && isStamp(step.submitted->signal) &&
                            step.submitted->callReturn < previous.start.best;
  if (showsOverlap) {
    history_.add(keyOfPair(previous.key, work), previous.end.best - timing.start.best);
  }
}

// It follows the median, in steps that shrink.
void Resolver::learnLatency(const Step& step, const Timing& previous) {
  const Window& handover = step.seen->start;
  const Nanoseconds called = step.submitted->callReturn;
  const bool wasIdle = !step.submitted->mayWait && previous.end.latest < called + kMicrosecond;
  if (!wasIdle || !step.seen->hasStarted() || handover.width() > kWidestLatencySample) return;
  latencySamples_ = std::min(latencySamples_ + 1, 32);
  const Nanoseconds stride = kMicrosecond / latencySamples_;
  const Nanoseconds sample = handover.middle() + kHandoverToStart - called;
  platform_.latency += std::clamp(sample - platform_.latency, -stride, stride);
}

}  // namespace tracecup::timing

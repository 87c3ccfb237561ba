#include "recorder/events/progress.h"

#include <algorithm>
#include <utility>

#include "recorder/events/library.h"
#include "recorder/events/record_access.h"
#include "trace/names.h"

namespace tracecup::recorder {
namespace {

using trace::kMillisecond;
using trace::Number;

// With the time between flushes, this is what SIGKILL may lose.
constexpr uint64_t kShortestReported = 5 * kMillisecond;
constexpr uint64_t kLongestBetweenTotals = 250 * kMillisecond;
constexpr size_t kQueuedInFull = 8;

// False if the library cannot tell.
template <typename Visit>
bool forEachUnfinished(size_t depth, Visit visit) {
  const auto call = [](void* visitor, const TracecupUnfinishedWork* work) {
    (*static_cast<Visit*>(visitor))(*work);
  };
  return tracecupGetUnfinishedWork != nullptr &&
         tracecupGetUnfinishedWork(depth, call, &visit) == CUPTI_SUCCESS;
}

bool isUnderWay(const TracecupUnfinishedWork& work) {
  return work.error == nullptr && work.state != TRACECUP_WORK_QUEUED &&
         work.state != TRACECUP_WORK_ABANDONED;
}

bool hasLasted(const TracecupUnfinishedWork& work) {
  return work.error != nullptr || work.elapsed >= kShortestReported;
}

const CUpti_Activity& recordOf(const TracecupUnfinishedWork& work) {
  return *static_cast<const CUpti_Activity*>(work.record);
}

void addFacts(const TracecupUnfinishedWork& work, trace::Event& event) {
  event.category = trace::Category::kUnfinished;
  event.state = fromCupti<trace::WorkState>(work.state);
  event.outerRange = orEmpty(work.outerRange);
  if (work.innerRange != work.outerRange) event.innerRange = orEmpty(work.innerRange);
  event.error = orEmpty(work.error);
  if (work.state == TRACECUP_WORK_QUEUED) return;
  event.numbers.set(Number::kElapsed, work.elapsed);
  event.numbers.set(Number::kBehind, work.behind);
  if (event.numbers[Number::kGraphNode] != 0)
    event.numbers.set(Number::kNodeElapsed, work.nodeElapsed);
}

}  // namespace

Progress::Gist Progress::gistOf(const TracecupUnfinishedWork& work, const trace::Event& event) {
  return {event.numbers[Number::kCorrelation], work.state, isUnderWay(work) ? 0 : work.behind};
}

void Progress::noteFinished(const trace::Event& work) {
  ++operations_;
  collectives_ += trace::isCollective(work.name) ? 1 : 0;
}

bool Progress::hasWorkFrom(uint64_t time) {
  const uint64_t now = trace::now();
  bool found = false;
  forEachUnfinished(0, [&](const TracecupUnfinishedWork& work) {
    found |= isUnderWay(work) && now - work.age <= time;
  });
  return found;
}

bool Progress::follow() {
  decltype(reported_) lasting;
  bool isBusy = false;
  bool hasFault = false;
  uint64_t longest = 0;
  const bool isKnown = forEachUnfinished(0, [&](const TracecupUnfinishedWork& work) {
    isBusy |= isUnderWay(work);
    hasFault |= work.error != nullptr;
    if (isUnderWay(work)) longest = std::max(longest, work.elapsed);
    if (!hasLasted(work) || work.state == TRACECUP_WORK_QUEUED) return;
    if (const auto event = events_.of(recordOf(work))) lasting.insert(gistOf(work, *event));
  });
  if (!isKnown) return false;

  // Ever less often, so that a hang of days takes little room.
  const bool isLong = longest >= trace::kShortestStall;
  const bool hasGrown = isLong && longest > reportedLongest_ + reportedLongest_ / 32;
  const bool hasHung = reportedLongest_ < hang_ && longest >= hang_;
  const bool hasNewTotals =
      operations_ != reportedOperations_ && trace::now() - reportedAt_ > kLongestBetweenTotals;
  if (lasting != reported_ || hasGrown || hasHung || hasNewTotals) {
    report(isLong || hasFault ? kQueuedInFull : 1, false);
    reportedLongest_ = longest;
  }
  return isBusy;
}

void Progress::reportInFull() { report(kQueuedInFull, true); }

void Progress::report(size_t depth, bool isFull) {
  const uint64_t now = trace::now();
  trace::Event totals{trace::Category::kProgress, "progress", now};
  totals.numbers.set(Number::kCount, operations_);
  totals.numbers.set(Number::kCollectives, collectives_);
  bool hasTotals = false;
  const auto addTotalsOnce = [&] {
    if (!std::exchange(hasTotals, true)) writer_.add(totals);
  };
  decltype(reported_) listed;
  bool isListed = false;
  const bool isKnown = forEachUnfinished(depth, [&](const TracecupUnfinishedWork& work) {
    const bool isFirst = work.state != TRACECUP_WORK_QUEUED;
    if (isFirst) isListed = isFull || hasLasted(work);
    std::optional<trace::Event> event = events_.of(recordOf(work));
    if (!event || !isListed) return;
    if (isFirst) listed.insert(gistOf(work, *event));
    addTotalsOnce();
    addFacts(work, *event);
    const bool isSlice = isFull && isUnderWay(work) && work.elapsed >= trace::kShortestStall;
    event->start = isSlice ? now - work.elapsed : now;
    event->end = isSlice ? now : 0;
    writer_.add(*event);
  });
  if (!isKnown) return;
  addTotalsOnce();
  reported_ = std::move(listed);
  reportedOperations_ = operations_;
  reportedAt_ = now;
}

}  // namespace tracecup::recorder

#include "graph/stamps/node_times.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "timing/estimation/estimate.h"

namespace tracecup::graph {
namespace {

using timing::Doubt;
using timing::Interval;
using timing::kDispatch;

// The constants were measured on an H100 and an H200.

// By how much a node is delayed by the marks around it, which is taken off its duration.
constexpr Nanoseconds kDelayOfCloseChain = 20;
constexpr Nanoseconds kDelayOfChain = 170;
constexpr Nanoseconds kDelayOfRelease = 500;
constexpr Nanoseconds kDelayOfGuard = 800;
constexpr Nanoseconds kDelayOfPart = 1600;
constexpr Nanoseconds kDelayOfJoinedParts = 2600;
constexpr Nanoseconds kDelayOfEvent = 2400;
// From the start of a dependent launch to the stamp beside it.
constexpr Nanoseconds kOverlapStampLag = 200;

// Within this of each other, either of two kernels may start first.
constexpr Nanoseconds kRace = 3000;

constexpr Nanoseconds kStampError = 1500;
constexpr Nanoseconds kEventError = 2000;

constexpr uint64_t kLargestSmallCopy = 32 << 10;
constexpr Nanoseconds kShortestCopy = 1100;
// To hand over to a copy engine and back, usually and at most.
constexpr Nanoseconds kEngineChange = 4 * kMicrosecond;
constexpr Nanoseconds kLongestEngineChange = 8 * kMicrosecond;

void widen(Interval& interval, Nanoseconds by, Doubt cause) {
  if (interval.error < by) interval.setError(interval.error + by, cause);
}

// The stamps around a copy or a memset include a change of engine, if it needs one.
void trimCopy(Interval& interval, const NodeWork& work) {
  const bool isSmall = work.bytes <= kLargestSmallCopy;
  if (!isSmall && !work.usesBus) return;
  const auto onBus = static_cast<double>(work.usesBus ? work.bytes : 0);
  const Nanoseconds least = kShortestCopy + rounded(onBus / timing::Platform().usualBusRate);
  Nanoseconds spare = std::max<Nanoseconds>(interval.duration() - least, 0);
  if (!isSmall) spare = std::min(spare, kEngineChange);
  interval.start += spare / 2;
  interval.end -= spare - spare / 2;
  interval.setError(interval.error + (spare <= kLongestEngineChange ? spare / 2 : spare),
                    Doubt::kCrowded);
}

}  // namespace

NodeTimer::NodeTimer(const Plan& plan, std::span<const NodeWork> work,
                     const timing::Occupancy& occupancy, bool hasEvents, Nanoseconds error)
    : plan_(plan),
      work_(work),
      occupancy_(occupancy),
      hasEvents_(hasEvents),
      error_(error + (hasEvents ? kEventError : kStampError)),
      ended_(plan.stamps.size(), kNone) {
  nodes_.reserve(plan.work.size());
}

timing::Footprint NodeTimer::footprintAt(uint32_t place) const {
  const NodeWork& work = work_[place];
  const bool isInBody = plan_.stamps[plan_.work[place].marks.end].scope != 0;
  return isInBody && work.bytes != 0 ? footprintInBody(work.bytes) : work.footprint;
}

Nanoseconds NodeTimer::delayOf(const Plan::Work& work) const {
  if (hasEvents_) return kDelayOfEvent;
  if (work.marks.wait == Layout::Wait::kForPart)
    return work.marks.before.size() > 1 ? kDelayOfJoinedParts : kDelayOfPart;
  if (work.marks.wait == Layout::Wait::kForEnd) return kDelayOfGuard;
  if (work.marks.wait == Layout::Wait::kForStart) return kDelayOfRelease;
  return plan_.stamps[work.marks.end].followsClosely ? kDelayOfCloseChain : kDelayOfChain;
}

void NodeTimer::addTurn(uint32_t scope, std::span<const Nanoseconds> times) {
  for (const uint32_t place : plan_.workByScope[scope]) {
    const Plan::Work& work = plan_.work[place];
    const Layout::Marks& marks = work.marks;
    const Nanoseconds own = marks.start != kNone ? times[marks.start] : times[marks.end];
    bool isLost = own == 0 || times[marks.end] == 0;
    Nanoseconds ready = 0;
    for (const uint32_t stamp : marks.before) {
      isLost |= times[stamp] == 0;
      ready = std::max(ready, times[stamp]);
    }
    ended_[marks.end] = kNone;
    if (isLost) continue;

    readyAt_.push_back(ready - kStampLag);
    const NodeTime node = timeOf(place, ready, marks.start != kNone ? own : 0, times[marks.end]);
    ended_[marks.end] = nodes_.size();
    nodes_.push_back(node);
  }
}

// From the times of the stamps before it, at its start (0 if it has none) and after it.
NodeTime NodeTimer::timeOf(uint32_t place, Nanoseconds ready, Nanoseconds start, Nanoseconds end) {
  const Plan::Work& work = plan_.work[place];
  if (start != 0 && !work.overlaps) ready = start;
  NodeTime node{place, {ready - kStampLag + delayOf(work), end - kStampLag}};
  Interval& interval = node.interval;
  // The delay is an estimate, so it must leave the node some time.
  interval.start = std::min(interval.start, std::max(ready - kStampLag, interval.end - kDispatch));
  interval.setError(error_, Doubt::kUnwatched);
  if (followsDisabledOverlap(work)) {
    placeOverlap(work, 0, node);
  } else if (work.overlaps) {
    placeOverlap(work, work_[place].isDisabled() ? 0 : start, node);
  }
  const bool isUnguarded = work.marks.wait == Layout::Wait::kNot && !hasEvents_;
  if (interval.start >= interval.end + kDispatch ||
      (isUnguarded && occupancy_.mayFillGpu(footprintAt(place))))
    allowForLateStamps(work, interval);
  interval.start = std::min(interval.start, interval.end - kDispatch / 2);
  if (work.isShared) widen(interval, interval.duration(), Doubt::kShared);
  if (work_[place].bytes != 0) trimCopy(interval, work_[place]);
  return node;
}

// The node that it may have started before the end of. Null if there is none.
const NodeTime* NodeTimer::overlappedBy(const NodeTime& node) const {
  const Plan::Work& work = plan_.work[node.place];
  const uint32_t found = work.overlaps ? ended_[work.marks.before[0]] : kNone;
  return found != kNone ? &nodes_[found] : nullptr;
}

// The driver joins the edges around a disabled node, and no stamp shows what overlap that gives.
bool NodeTimer::followsDisabledOverlap(const Plan::Work& work) const {
  return std::ranges::any_of(work.marks.before, [&](uint32_t stamp) {
    if (ended_[stamp] == kNone) return false;
    const NodeTime& previous = nodes_[ended_[stamp]];
    return work_[previous.place].isDisabled() &&
           (work.overlaps || previous.interval.error > error_);
  });
}

// `stamp` is 0 if it has none.
void NodeTimer::placeOverlap(const Plan::Work& work, Nanoseconds stamp, NodeTime& own) {
  Interval& interval = own.interval;
  Nanoseconds earliest = interval.start;
  for (const uint32_t before : work.marks.before) {
    if (ended_[before] == kNone) continue;
    const Interval& previous = nodes_[ended_[before]].interval;
    earliest = std::min(earliest, previous.start - (previous.error - error_));
  }
  const NodeTime* ancestor = &own;
  for (uint32_t step = 0; ancestor != nullptr && step <= kOverlapChains; ++step)
    ancestor = overlappedBy(*ancestor);
  const bool wasQueued = ancestor != nullptr && ancestor->interval.end > earliest;
  if (stamp != 0) interval.start = std::min(interval.start, stamp - kOverlapStampLag - kDispatch);
  // The stamp starts after it, and so may have found no room, or its chain may have been busy.
  if (stamp == 0 || wasQueued || occupancy_.mayFillGpu(work_[own.place].footprint))
    interval.setError(error_ + std::max<Nanoseconds>(interval.start - earliest, 0),
                      Doubt::kOverlap);
}

// For a node that may have kept the stamps before it off the GPU. They then ran some time before
// its own did, and the nodes' times are known only together.
void NodeTimer::allowForLateStamps(const Plan::Work& work, Interval& interval) {
  const Doubt cause = work.overlaps ? Doubt::kOverlap : Doubt::kCrowded;
  Nanoseconds earliest = interval.end;
  for (const uint32_t before : work.marks.before) {
    if (ended_[before] == kNone) continue;
    Interval& previous = nodes_[ended_[before]].interval;
    const Nanoseconds start = previous.start - (previous.error - error_);
    previous.setError(error_ + std::max(previous.end, interval.end) - start, cause);
    earliest = std::min(earliest, previous.start);
  }
  widen(interval, interval.end - earliest, cause);
}

// A node may have waited for another branch's SMs.
void NodeTimer::allowForWaits() {
  std::vector<NodeTime*> byStart(nodes_.size());
  std::iota(byStart.begin(), byStart.end(), nodes_.data());
  std::stable_sort(byStart.begin(), byStart.end(), [](const NodeTime* a, const NodeTime* b) {
    return a->interval.start < b->interval.start;
  });
  const auto footprintOf = [&](const NodeTime* node) { return footprintAt(node->place); };
  const auto loadOf = [&](const NodeTime* node) { return occupancy_.loadOf(footprintOf(node)); };

  // By their ends. Nodes that become ready together may get the SMs in either order.
  std::multimap<Nanoseconds, NodeTime*> running;
  timing::Load load;
  timing::Load racing;
  auto ready = byStart.begin();
  auto settled = byStart.begin();
  for (NodeTime* node : byStart) {
    Interval& interval = node->interval;
    for (; ready != byStart.end() && (*ready)->interval.start < interval.start + kRace; ++ready) {
      running.emplace((*ready)->interval.end, *ready);
      load = load + loadOf(*ready);
      racing = racing + loadOf(*ready);
    }
    for (; (*settled)->interval.start < interval.start - kRace; ++settled)
      racing = racing - loadOf(*settled);
    for (; !running.empty() && running.begin()->first <= interval.start;
         running.erase(running.begin()))
      load = load - loadOf(running.begin()->second);
    // A footprint stamp shows a wait for those that ran before it. In a body it has few registers.
    const uint32_t stamp = plan_.work[node->place].marks.start;
    const bool isShown = stamp != kNone && plan_.stamps[stamp].scope == 0 &&
                         plan_.stamps[stamp].role == Layout::Role::kFootprint;
    const auto mayHaveWaitedFor = [&](timing::Load all) {
      return occupancy_.roomBeside(all - loadOf(node), footprintOf(node)) != timing::Room::kCertain;
    };
    if (mayHaveWaitedFor(load) && (!isShown || mayHaveWaitedFor(racing)))
      widen(interval, interval.duration(), Doubt::kCrowded);
  }
}

// The stamp after a node may have found no room, or been behind a kernel that waited for some.
void NodeTimer::allowForLateEnds() {
  std::vector<std::vector<timing::Window>> spells(plan_.laneCount);  // By lane.
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const Interval& interval = nodes_[i].interval;
    const bool hasWaited =
        work_[nodes_[i].place].bytes == 0 && interval.start > readyAt_[i] + 2 * kStampError;
    if (!hasWaited && !occupancy_.mayFillGpu(footprintAt(nodes_[i].place))) continue;
    spells[plan_.work[nodes_[i].place].lane].push_back(
        {std::min(readyAt_[i], interval.start), interval.end});
  }
  for (auto& lane : spells) std::ranges::sort(lane, {}, &timing::Window::earliest);
  for (NodeTime& node : nodes_) {
    Interval& interval = node.interval;
    for (uint32_t lane = 0; lane < spells.size(); ++lane) {
      const auto later = std::partition_point(
          spells[lane].begin(), spells[lane].end(),
          [&](const timing::Window& spell) { return spell.earliest < interval.end - kDispatch; });
      if (lane == plan_.work[node.place].lane || later == spells[lane].begin()) continue;
      if (std::prev(later)->latest > std::max(interval.start, interval.end - 2 * kStampError))
        widen(interval, interval.duration(), Doubt::kCrowded);
    }
  }
}

std::vector<NodeTime> NodeTimer::finish(bool wasCrowded) {
  if (wasCrowded) {
    for (NodeTime& node : nodes_) widen(node.interval, node.interval.duration(), Doubt::kCrowded);
  } else if (plan_.laneCount > 1) {
    allowForWaits();
    allowForLateEnds();
  }
  if (plan_.hasConditionals()) {
    std::stable_sort(nodes_.begin(), nodes_.end(), [](const NodeTime& a, const NodeTime& b) {
      return a.interval.start < b.interval.start;
    });
  }
  return std::move(nodes_);
}

}  // namespace tracecup::graph

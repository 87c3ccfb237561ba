// The arithmetic from the times of a graph's stamps to those of its nodes.
#pragma once

#include "graph/stamps/plan.h"
#include "timing/estimation/interval.h"

namespace tracecup::graph {

// From a kernel's end to the stamp after it.
inline constexpr Nanoseconds kStampLag = 750;

// What a node did in one launch. All zero if it was disabled.
struct NodeWork {
  bool isDisabled() const { return footprint.blocks == 0 && bytes == 0 && !isOnHost; }

  timing::Footprint footprint;
  // Of a copy or a memset.
  uint64_t bytes = 0;
  bool usesBus = false;
  bool isOnHost = false;
};

struct NodeTime {
  uint32_t place;  // In the plan's work.
  timing::Interval interval;
};

class NodeTimer {
 public:
  // `work` is by place in the plan. `error` is how far the stamps' times may all be off.
  NodeTimer(const Plan& plan, std::span<const NodeWork> work, const timing::Occupancy& occupancy,
            bool hasEvents, Nanoseconds error);

  // For one pass through a scope. A stamp whose time is 0 was lost, and so are its nodes.
  void addTurn(uint32_t scope, std::span<const Nanoseconds> times);

  // `wasCrowded` tells whether other streams' kernels may have been in the way.
  std::vector<NodeTime> finish(bool wasCrowded);

 private:
  NodeTime timeOf(uint32_t place, Nanoseconds ready, Nanoseconds start, Nanoseconds end);
  timing::Footprint footprintAt(uint32_t place) const;
  bool followsDisabledOverlap(const Plan::Work& work) const;
  Nanoseconds delayOf(const Plan::Work& work) const;
  const NodeTime* overlappedBy(const NodeTime& node) const;
  void placeOverlap(const Plan::Work& work, Nanoseconds stamp, NodeTime& own);
  void allowForLateStamps(const Plan::Work& work, timing::Interval& interval);
  void allowForWaits();
  void allowForLateEnds();

  const Plan& plan_;
  std::span<const NodeWork> work_;
  const timing::Occupancy& occupancy_;
  bool hasEvents_;
  Nanoseconds error_;
  std::vector<NodeTime> nodes_;
  // When the dependencies of each had ended.
  std::vector<Nanoseconds> readyAt_;
  // By stamp: where in `nodes_` the latest node is that it ends, or kNone.
  std::vector<uint32_t> ended_;
};

}  // namespace tracecup::graph

// How far a launch has got while it runs, or had got at a fault. For that, each stamp also writes
// its time into a mirror in host memory, which all launches of one executable share.
#pragma once

#include <span>
#include <vector>

#include "base/clock.h"
#include "graph/stamps/plan.h"

namespace tracecup::graph {

// Whether stamps that are made from now on have a mirror.
bool progressIsWanted();
void requestProgress(bool isWanted);

struct Progress {
  struct Running {
    uint32_t place;  // In the plan's work.
    // From the launch's start to the node's.
    Nanoseconds delay;
    // The stamps may have been behind their nodes, so a fault may have come after its end.
    bool mayHaveEnded;
  };

  // `mirror` is by stamp.
  static Progress of(const Plan& plan, std::span<const uint64_t> mirror);

  std::vector<Running> running;
  // The places outside conditional bodies that have yet to start.
  std::vector<uint32_t> queued;
};

}  // namespace tracecup::graph

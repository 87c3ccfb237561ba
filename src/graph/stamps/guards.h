// Which of a graph's nodes may run beside which, and what follows from that for their stamps.
#pragma once

#include "graph/structure/topology.h"

namespace tracecup::graph {

// Wider graphs share lanes.
inline constexpr uint32_t kMostLanes = 128;

// Fills in each node's lane, rivals and guard. `outside` is what other streams take of the GPU.
void chooseGuards(Topology& top, timing::Load outside = {});

}  // namespace tracecup::graph

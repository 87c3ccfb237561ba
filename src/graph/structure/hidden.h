// The stamps that tracecup has added to the program's own graphs, and keeps out of its sight.
#pragma once

#include <cstdint>

#include "graph/structure/types.h"

namespace tracecup::graph {

// Those directly in one graph.
struct HiddenStamps {
  // In the order of their layout, and what that was made from.
  Nodes current;
  uint64_t signature = 0;
  std::vector<Guard> guards;
  // The model::handleEpoch in which they were last given a kernel.
  uint64_t epoch = 0;
  // Those of earlier layouts. The driver lets no node out of a graph that has memory nodes.
  Nodes obsolete;
  bool hasMemoryNodes = false;

  bool isEmpty() const { return current.empty() && obsolete.empty(); }
};

bool anyNodeIsHidden();
bool isHidden(CUgraphNode node);
void removeHidden(Nodes& nodes);

HiddenStamps hiddenIn(CUgraph graph);
void setHiddenIn(CUgraph graph, HiddenStamps stamps);
void forgetHiddenIn(GraphHandle graph);

}  // namespace tracecup::graph

// Where a graph's marks go, and how its nodes' times follow from them.
//
// A mark is a stamp or an event after a node. A node ends at its own mark, and starts at the latest
// mark of those that it depends on. A stamp that can wait for its kernel is on a side branch, and
// delays nothing. Any other mark is in the chain: the driver would run it whenever it liked.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/graph_shape.h"

namespace tracecup::timing {

struct TwinPlan {
  // Before every root.
  static constexpr uint32_t kFirstMark = 0;
  // Wider graphs share lanes.
  static constexpr uint32_t kMostLanes = 128;

  // A kernel, copy or memset.
  struct Work {
    uint32_t index;
    uint32_t mark;
    std::vector<uint32_t> startMarks;
    // Work that may overlap is in different lanes. A chain is in lane 0.
    uint32_t lane;
    // It may start before a kernel that it depends on has ended.
    bool isProgrammatic;
  };

  // Adds a mark to a graph, after a node of it. Returns whether it is in the chain.
  using AddMark = std::function<bool(CUgraph graph, CUgraphNode after, uint32_t mark)>;

  // Adds every mark but the first. `nodes` are the graph's, by index. Throws driver::Error.
  TwinPlan(CUgraph graph, const model::Nodes& nodes, const AddMark& addMark);

  uint32_t markCount() const { return isInChain.size(); }

  // Each after its dependencies.
  std::vector<Work> work;
  uint32_t laneCount = 0;
  // By mark.
  std::vector<bool> isInChain{true};
};

}  // namespace tracecup::timing

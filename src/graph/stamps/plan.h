// Which stamps tell the times of which nodes, in a graph and all inside it.
#pragma once

#include <span>

#include "graph/stamps/layout.h"

namespace tracecup::graph {

struct Plan {
  static constexpr uint32_t kBegin = 0;

  struct Stamp {
    Layout::Role role;
    bool followsClosely;
    // 0, or the conditional body that it is in.
    uint32_t scope;
    CUcontext context;
  };

  // A kernel, copy or memset.
  struct Work {
    uint32_t index;
    uint32_t lane;
    Layout::Marks marks;
    bool overlaps;
    // Its stamps are those around a child graph that has other work too.
    bool isShared;
  };

  // `nodes` are those of the layouts' graphs, by index. A stamp is in its kernel's context if that
  // is a part of `context`, and else in `context`.
  Plan(std::span<const Layout> layouts, const Nodes& nodes, const model::Context& context);

  bool hasConditionals() const { return workByScope.size() > 1; }

  std::vector<Stamp> stamps;
  // Each after its dependencies.
  std::vector<Work> work;
  // Places in `work`. The nodes of one scope run equally often.
  std::vector<std::vector<uint32_t>> workByScope{1};
  // By a node's index. kNone if it is no work.
  std::vector<uint32_t> places;
  uint32_t publish = 0;
  uint32_t laneCount = 0;
};

}  // namespace tracecup::graph

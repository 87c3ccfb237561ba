// Where the stamps of one graph go. The graphs inside it have layouts of their own.
//
//   begin ---> A ------> B ---------------> C       C may fill the GPU, so it is guarded:
//     |        |         |              /   |       it waits for the stamp before it.
//     +-----> end A --> end B ---------+-> end C --> publish
//
// The driver gives each chain of nodes a buffer, so a chain's stamps form one chain too. It
// launches the older of two nodes that become ready together first, and that is the program's.
#pragma once

#include <functional>

#include "graph/structure/topology.h"

namespace tracecup::graph {

// No stamp, node or place.
inline constexpr uint32_t kNone = UINT32_MAX;

// The stamp beside a dependent launch ends only with the kernel before that. So those of a run of
// such launches take turns on this many chains.
inline constexpr uint32_t kOverlapChains = 4;

struct Style {
  // The marks are events. There is then none but the first, and one after each node.
  bool hasEvents = false;
  // Every node waits for the marks before it. That takes time, and saves a chain's buffer.
  bool isInChain = false;
  // The graph is ours: edges may be removed, and a stamp may be a programmatic dependent.
  bool isOwn = false;
  bool hasDependentLaunches = false;
};

struct Layout {
  // Stands for the stamps before a child graph's node.
  static constexpr uint32_t kOutside = UINT32_MAX - 1;

  enum class Role : uint8_t {
    kBegin,      // Before the top graph.
    kEntry,      // Beside the roots of a conditional body.
    kEnd,        // After a node.
    kFootprint,  // Before a kernel that may have to wait for room.
    kOverlap,    // Beside a kernel that may start early, with the same dependencies.
    kPublish,    // After all others.
  };

  // How a node waits for the stamps before it.
  enum class Wait : uint8_t {
    kNot,
    kForStart,
    kForEnd,
    kForPart,  // The driver may submit them apart from it.
  };

  struct Stamp {
    Role role;
    uint32_t position = kNone;  // Of its node.
    // It is the programmatic dependent of the stamp before it, and must not end sooner.
    bool followsClosely = false;
  };

  // A node is known by its position, and a stamp by its number plus the count of nodes.
  struct Edge {
    uint32_t from;
    uint32_t to;
    CUgraphEdgeData data{};
  };

  // The stamps that tell a node's times.
  struct Marks {
    // Those after its dependencies.
    std::vector<uint32_t> before;
    uint32_t start = kNone;
    uint32_t end = kNone;
    Wait wait = Wait::kNot;
  };

  const Topology* graph = nullptr;
  // The number of its first stamp among those of the top graph and all inside it.
  uint32_t firstStamp = 0;
  std::vector<Stamp> stamps;
  std::vector<Edge> added;
  std::vector<Edge> removed;
  std::vector<Marks> marks;  // By position.
};

// In the order of Topology::forEachGraph. Each depends on nothing but the style, its graph's
// signature and its nodes' guards.
std::vector<Layout> layOut(const Topology& top, const Style& style);

// Puts a layout into its graph. `add` makes a node, given the stamp's number in the layout. Throws
// driver::Error.
Nodes addStamps(const Layout& layout, const std::function<CUgraphNode(uint32_t)>& add);

}  // namespace tracecup::graph

// A graph and the graphs inside it, read once, for the steps that give it stamps:
//
//   readTopology -> assignLanes -> chooseGuards -> layOut -> addStamps
//                                                         -> Plan
#pragma once

#include <vector>

#include "graph/structure/node_params.h"
#include "graph/structure/shape.h"

namespace tracecup::graph {

struct Topology {
  enum class Place : uint8_t { kTop, kChild, kBody };

  struct Dependency {
    uint32_t position;
    CUgraphEdgeData edge;
  };

  struct Node {
    const KernelParams* kernel() const { return std::get_if<KernelParams>(&params); }
    // A kernel, copy, memset or host function.
    bool isWork() const { return params.index() != 0; }
    // Whether it may start before a kernel that it depends on has ended.
    bool overlaps() const;

    CUgraphNode handle;
    CUgraphNodeType type;
    NodeParams params;
    std::vector<Dependency> dependencies;
    // A child graph, or conditional bodies.
    std::vector<Topology> inner;

    // Its place in the order of creation.
    uint32_t rank = 0;

    // Work that may overlap is in different lanes, and a chain is in lane 0.
    uint32_t lane = 0;
    // What the kernels that may run beside it take of the GPU at most.
    timing::Load rivals;
    Guard guard = Guard::kNone;
  };

  // Calls visit(graph) for this graph, and then for each inside it.
  template <typename Self, typename Visit>
  static void forEachGraph(Self& top, const Visit& visit) {
    visit(top);
    for (auto& node : top.nodes) {
      for (auto& inner : node.inner) forEachGraph(inner, visit);
    }
  }

  template <typename Self, typename Visit>
  static void forEachNode(Self& top, const Visit& visit) {
    forEachGraph(top, [&](auto& graph) {
      for (auto& node : graph.nodes) visit(node);
    });
  }

  // The first in this graph, or else inside it, for which `suits` holds. Null if there is none.
  const Node* firstKernel(bool (*suits)(const KernelParams&) = nullptr) const;

  // Directly in it. Then no node can leave it.
  bool hasMemoryNodes() const;

  CUgraph graph = nullptr;
  Place place = Place::kTop;
  // It is a conditional body, or is inside one.
  bool repeats = false;
  // Of its own kernels. A higher one is a lower number.
  int highestPriority = 0;
  // Each after its dependencies, in the order in which the driver pairs the nodes of an update.
  std::vector<Node> nodes;
  // The same for two graphs in the same place if one can be updated from the other.
  uint64_t signature = 0;
};

// For two with one signature: calls visit(own, other) for each pair of nodes, in them and inside.
template <typename Own, typename Other, typename Visit>
void forEachPair(Own& own, Other& other, const Visit& visit) {
  for (size_t position = 0; position < own.nodes.size(); ++position) {
    auto& node = own.nodes[position];
    visit(node, other.nodes[position]);
    for (size_t i = 0; i < node.inner.size(); ++i)
      forEachPair(node.inner[i], other.nodes[position].inner[i], visit);
  }
}

// The first node of `other` whose type differs, if the two have the same edges up to there.
CUgraphNode firstRetyped(const Topology& own, const Topology& other);

// Throws std::runtime_error.
Topology readTopology(CUgraph graph, Topology::Place place = Topology::Place::kTop,
                      bool repeats = false);

}  // namespace tracecup::graph

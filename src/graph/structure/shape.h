// What a graph holds, and how it is connected, as the program would see it: without hidden stamps.
// All of these throw driver::Error.
#pragma once

#include <cuda.h>

#include <vector>
#include "graph/structure/types.h"

namespace tracecup::graph {

// The other end of an edge.
struct Neighbour {
  CUgraphNode node;
  CUgraphEdgeData edge;
};

// In the order of creation, which a clone keeps.
Nodes nodesOf(CUgraph graph);
// The same, with the hidden ones.
Nodes allNodesOf(CUgraph graph);
// Like the first, followed by the nodes of the graphs inside it.
Nodes flatNodesOf(CUgraph graph);

CUgraphNodeType typeOf(CUgraphNode node);
// Null unless it is a child graph's node.
CUgraph childOf(CUgraphNode node);
// Its child graph, or those of its conditional bodies that are known.
std::vector<CUgraph> graphsInside(CUgraphNode node, CUgraphNodeType type);
// Whether the driver can clone a graph, given flatNodesOf() it.
bool areClonable(const Nodes& nodes);

// With the hidden ones.
std::vector<Neighbour> allEdgesInto(CUgraphNode node);
std::vector<Neighbour> edgesInto(CUgraphNode node);
std::vector<Neighbour> edgesOutOf(CUgraphNode node);
Nodes dependenciesOf(CUgraphNode node);
Nodes dependentsOf(CUgraphNode node);
Nodes sinksOf(CUgraph graph);

// The given nodes and all that they depend on, each after its dependencies. Nodes for which
// `isLeftOut` holds end the search.
Nodes withAncestors(const Nodes& nodes, bool (*isLeftOut)(CUgraphNode) = nullptr);

}  // namespace tracecup::graph

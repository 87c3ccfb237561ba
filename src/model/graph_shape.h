// What a graph holds, and how it is connected. All of these throw driver::Error.
#pragma once

#include <cuda.h>

#include <vector>

namespace tracecup::model {

using Nodes = std::vector<CUgraphNode>;

// In the order of creation, which a clone keeps.
Nodes nodesOf(CUgraph graph);
// The same, followed by the nodes of its child graphs. `inspect` is given the type of each.
Nodes flatNodesOf(CUgraph graph, void (*inspect)(CUgraphNodeType) = nullptr);

CUgraphNodeType typeOf(CUgraphNode node);
// Null unless it is a child graph's node.
CUgraph childOf(CUgraphNode node);
Nodes dependenciesOf(CUgraphNode node);
Nodes dependentsOf(CUgraphNode node);
bool hasProgrammaticDependency(CUgraphNode node);
Nodes sinksOf(CUgraph graph);

// The given nodes and all that they depend on, each after its dependencies. Nodes for which
// `isLeftOut` holds end the search.
Nodes withAncestors(const Nodes& nodes, bool (*isLeftOut)(CUgraphNode) = nullptr);

}  // namespace tracecup::model

// The ids of graphs and their nodes: the driver's own from CUDA 13.1, and else a count like its.
// Graphs and executable graphs share one count. A node's id is its graph's in the upper half, and
// its place in the order of creation in the lower.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <span>
#include <vector>
#include "graph/structure/types.h"

namespace tracecup::graph {

inline uint64_t nodeId(uint32_t graphId, uint32_t number) {
  return uint64_t{graphId} << 32U | number;
}

struct KnownNode {
  CUgraphNode handle = nullptr;
  CUgraph graph = nullptr;
  uint64_t id = 0;
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUgraph child = nullptr;  // A graph that is destroyed with the node.
};

void learnNewGraph(CUgraph graph);
void learnNewGraph(CUgraphExec executable);
// A child graph is learned with its node.
void learnNewNode(CUgraph graph, CUgraphNode node, uint32_t stack);
// Only the call that adds a conditional node tells its bodies.
void learnBodies(CUgraphNode node, std::span<const CUgraph> bodies);
// Call after a node has been given another child graph.
void learnNewChild(CUgraphNode node);
// For nodes that no call has returned: those of a capture, a clone or an older graph.
void learnNodesOf(CUgraph graph);
// The lower halves of the ids that a copy of `graph` gives its nodes, which are flatNodesOf() it.
// They keep their own, and those of child graphs come after.
std::vector<uint32_t> numbersInCopyOf(CUgraph graph, std::span<const CUgraphNode> nodes);
void learnClone(CUgraph clone, CUgraph original);
// Gives the graph that callbacks show for an executable that executable's id, and its nodes their
// numbers and types.
void learnReportedGraph(CUgraph copy, uint32_t id, std::span<const CUgraphNode> nodes,
                        std::span<const uint32_t> numbers, std::span<const CUgraphNodeType> types);

void forgetGraph(GraphHandle graph);
void forgetNode(CUgraphNode node);

// These learn it on first sight.
uint32_t graphIdOf(CUgraph graph);
uint32_t graphIdOf(CUgraphExec executable);
KnownNode knownNode(CUgraphNode node);
// The ids of `nodes`, even if the program has destroyed their graph and only we keep it. `all` are
// flatNodesOf() that graph.
std::vector<uint64_t> idsOf(const Nodes& nodes, const Nodes& all, uint32_t graphId);

// Whether the program is known to have made it, so that it is no part of another graph.
bool isTopLevel(CUgraph graph);
bool isKnownNode(CUgraphNode node);
// If so, the driver refuses to destroy it.
bool isBesideMemoryNodes(CUgraphNode node);
// By id. It asks the driver nothing, so the graph may have been destroyed.
std::vector<KnownNode> knownNodesOf(GraphHandle graph);

}  // namespace tracecup::graph

// The ids of graphs and their nodes. Graphs and executable graphs share one count. A node's id is
// its graph's in the upper half, and its place in the order of creation in the lower.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace tracecup::model {

// A CUgraph or a CUgraphExec.
using GraphHandle = const void*;

void learnNewGraph(GraphHandle graph);
// For a graph that a node owns, and that is destroyed with it.
void learnChildGraph(CUgraphNode owner, CUgraph child);
void learnNewNode(CUgraph graph, CUgraphNode node);
// For nodes that no call has returned: those of a capture, a clone or an older graph.
void learnNodesOf(CUgraph graph);

void forgetGraph(GraphHandle graph);
void forgetNode(CUgraphNode node);

// Both learn it on first sight.
uint32_t graphIdOf(GraphHandle graph);
uint64_t nodeIdOf(CUgraphNode node);

}  // namespace tracecup::model

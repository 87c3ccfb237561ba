#pragma once

#include <cuda.h>
#include <cstdint>
#include <vector>

namespace tracecup::graph {

// A CUgraph or a CUgraphExec.
using GraphHandle = const void*;

using Nodes = std::vector<CUgraphNode>;

// Of an executable's node: its own, and that of the node it was instantiated or last updated from.
struct NodeIds {
  uint64_t own;
  uint64_t source;
};

inline bool isMemoryNode(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

// What a node waits for besides its dependencies.
enum class Guard : uint8_t {
  kNone,
  // The stamps before it. They might find no room on the GPU once it has started.
  kStamps,
  // A stamp with its footprint, which waits for room as it does.
  kFootprint,
};

}  // namespace tracecup::graph

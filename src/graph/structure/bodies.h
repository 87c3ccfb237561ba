// The bodies of conditional nodes. The driver tells them only in the call that adds the node.
#pragma once

#include <cuda.h>
#include <span>
#include <vector>

namespace tracecup::graph {

void setBodies(CUgraphNode node, std::span<const CUgraph> bodies);
std::vector<CUgraph> bodiesOf(CUgraphNode node);
// Returns those that it had.
std::vector<CUgraph> forgetBodies(CUgraphNode node);

}  // namespace tracecup::graph

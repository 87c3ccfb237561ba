// The stack from which each node was added to its graph, by the node's id. An executable is traced
// long after that graph has gone, so they outlive it.
#pragma once

#include <cstdint>

namespace tracecup::graph {

void noteStackOfNode(uint64_t nodeId, uint32_t stack);
// 0 if it is not known.
uint32_t stackOfNode(uint64_t nodeId);

// A clone's nodes keep their numbers.
void copyNodeStacks(uint32_t fromGraph, uint32_t toGraph);
// Call when a graph is destroyed. A program that captures for each token then adds next to nothing.
void shareNodeStacks(uint32_t graphId);

}  // namespace tracecup::graph

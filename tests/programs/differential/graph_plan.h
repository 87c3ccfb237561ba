// A random graph, which a seed decides.
#pragma once

#include "programs/differential/program.h"

namespace tracecup::differential {

Program generateGraph(uint32_t seed, const Device& device);

// Each node's size is its own, so that a record tells whose it is: a kernel's dynamic shared
// memory, or what a copy or memset moves.
inline size_t sizeOf(const Operation& operation) {
  return isKernel(operation.kind) ? operation.sharedBytes : operation.bytes;
}

// The operations that are nodes: all but the gate.
inline Range nodesOf(const Program& program) {
  return {program.pace == Pace::kQueued ? 1U : 0U, program.operations.size()};
}

}  // namespace tracecup::differential

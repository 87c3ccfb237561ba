// Copying the graph of each instantiation or update would add a third to all of that call's cost,
// for a copy that is seldom needed. So the executable only borrows the program's graph, and copies
// it when the program is about to touch it, or keeps it when the program destroys it.
//
// There is one loan at most. A graph is not thread-safe, so even a call that only reads one ends
// it.
#pragma once

#include <memory>

#include "graph/copied_executable.h"

namespace tracecup::graph {

// Call before any function that reads or changes graphs, but for those below. `keepsShape` tells
// that it changes a kernel's parameters at most.
void prepareForGraphCall(bool keepsShape);

// Call before cuGraphExecUpdate.
void prepareForUpdate(CUgraphExec executable, CUgraph graph);
// Call after an instantiation or an update has succeeded.
void lend(CUgraph graph, const std::shared_ptr<CopiedExecutable>& borrower);

// Call before cuGraphDestroy. True if a borrower keeps the graph, so that the call must not run.
bool leaveToBorrower(CUgraph graph);

}  // namespace tracecup::graph

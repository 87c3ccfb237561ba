// Copying the graph of each instantiation or update would add a third to all of that call's cost,
// for a copy that is seldom needed. So the executable only borrows the program's graph, and copies
// it when the program is about to touch it, or keeps it when the program destroys it.
//
// There is one loan at most. A graph is not thread-safe, so even a call that only reads one ends
// it.
#pragma once

#include <memory>

#include "intercept/executable.h"
#include "intercept/site.h"

namespace tracecup::intercept {

// kNone for the two functions below.
GraphUse graphUseOf(const ApiFunction& function);
// Call before such a function runs.
void prepareFor(GraphUse use);

// Call before cuGraphExecUpdate.
void prepareForUpdate(CUgraphExec executable, CUgraph graph);
// Call after an instantiation or an update has succeeded.
void lend(CUgraph graph, const std::shared_ptr<Executable>& borrower);

// Call before cuGraphDestroy. True if a borrower keeps the graph, so that the call must not run.
bool leaveToBorrower(CUgraph graph);

}  // namespace tracecup::intercept

// Stamps in the program's own graphs, for those that the driver cannot clone. They are hidden, and
// are disabled in each executable until it is traced.
//
// To load our kernels may wait for running work, and a process that traces nothing should have
// none. Until they are loaded a stamp borrows one of the graph's own, so it must never run by
// accident: every call that copies or instantiates a graph with stamps goes through here.
#pragma once

#include "graph/stamps/layout.h"

namespace tracecup::graph {

// Chooses the guards of a graph that is to get stamps.
void chooseGuardsToEmbed(Topology& top);

// Gives a graph, and those inside it, the stamps for their guards, unless they have them. Throws
// std::runtime_error.
std::vector<Layout> embedStamps(const Topology& top);

// Takes out the stamps that the driver lets go of, and tells whether there were any. An executable
// that had them is timed as a whole from then on.
bool removeStampsFrom(CUgraph top);
// Does that, and tells whether any are left.
bool hasStampsForGood(CUgraph top);
// Call these before and after the program clones a graph, or has it cloned into a node.
void prepareToBeCopied(CUgraph top);
void removeCopiedStamps(CUgraph copy, CUgraph original);
// Call before a graph loses a node or an edge: the stamps' own edges must not keep up an order that
// the program ends.
void prepareForRemovalIn(CUgraph graph);

// In a graph and all inside it.
Nodes hiddenStampsIn(CUgraph top);

}  // namespace tracecup::graph

// The resource callbacks of graphs, in the order in which NVIDIA's library makes them. Call these
// only while `graphsAreWatched`, and hold no lock.
#pragma once

#include <cupti.h>

#include "graph/executable.h"

namespace tracecup::cuda {

void announceNewGraph(CUgraph graph);
// `copiedChild` is what the program gave for a child graph's node.
void announceNewNode(CUgraph graph, CUgraphNode node, CUgraph copiedChild = nullptr);
void announceClone(CUgraph clone, CUgraph original);
void announceDependency(CUpti_CallbackIdResource id, CUgraph graph, CUgraphNode from,
                        CUgraphNode to);
void announceEndOfNode(CUgraphNode node);
// It asks the driver nothing, for a capture that fails destroys its graph without warning.
void announceEndOfGraph(CUgraph graph);

void announceNewExecutable(graph::Executable& executable, CUgraph source);
void announceNewParams(graph::Executable& executable, size_t index);
void announceUpdate(graph::Executable& executable, CUgraph update);
void announceEndOfExecutable(graph::Executable& executable);

}  // namespace tracecup::cuda

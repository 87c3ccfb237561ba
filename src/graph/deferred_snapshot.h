// To copy the graph of each instantiation or update would add a third to that call's cost, for a
// snapshot that is seldom needed. So the copy is put off until the program is about to touch the
// graph again. If the program destroys the graph first, it is kept as the snapshot.
//
// One snapshot at most is deferred. A graph is not thread-safe, so even a call that only reads one
// has the copy made.
#pragma once

#include <cuda.h>
#include <memory>

#include "graph/structure/snapshot.h"

namespace tracecup::graph {

class SnapshotOwner {
 public:
  virtual ~SnapshotOwner() = default;

  virtual CUgraphExec executable() const = 0;
  // Only notes the graph, which stays as it is until one of the next two is called.
  virtual void noteSource(GraphVersion source) = 0;
  // Copies the graph that has been noted, if any.
  virtual void catchUp() = 0;
  // For a graph that the program is destroying. True if it is the noted one, which is now ours.
  virtual bool adopt(CUgraph graph) = 0;
};

// Call after an instantiation or an update from `graph` has succeeded.
void deferSnapshot(CUgraph graph, const std::shared_ptr<SnapshotOwner>& owner);

// Call one of these before any function that reads or changes graphs, but for the two below. The
// first is also for one that changes only a kernel's parameters.
void beforeGraphRead();
void beforeGraphEdit();

// Call before cuGraphExecUpdate.
void prepareForUpdate(CUgraphExec executable, CUgraph graph);

// Call before cuGraphDestroy. True if a snapshot keeps the graph, so that the call must not run.
bool leaveToSnapshot(CUgraph graph);

}  // namespace tracecup::graph

#include "graph/deferred_snapshot.h"

#include "base/per_process.h"
#include "graph/structure/ids.h"
#include "model/stream.h"

namespace tracecup::graph {
namespace {

// So that calls need no lock while nothing is deferred.
constinit std::atomic<CUgraph> deferredGraph = nullptr;
// Counts the calls that may have changed more of any graph than its kernels' parameters.
constinit std::atomic<uint64_t> graphRevision = 1;

struct DeferredSnapshot {
  void take() {
    if (const auto executable = std::exchange(owner, {}).lock()) executable->catchUp();
    // Last, so that other threads wait until the graph has been read.
    deferredGraph = nullptr;
  }

  std::mutex mutex;
  std::weak_ptr<SnapshotOwner> owner;
};

}  // namespace

void beforeGraphRead() {
  if (deferredGraph == nullptr) return;
  DeferredSnapshot& deferred = perProcess<DeferredSnapshot>();
  const std::lock_guard lock(deferred.mutex);
  deferred.take();
}

void beforeGraphEdit() {
  beforeGraphRead();
  ++graphRevision;
}

void prepareForUpdate(CUgraphExec executable, CUgraph graph) {
  DeferredSnapshot& deferred = perProcess<DeferredSnapshot>();
  const std::lock_guard lock(deferred.mutex);
  // The executable's own deferred snapshot of another graph is needed only if the update fails.
  const auto owner = deferred.owner.lock();
  if (owner == nullptr || owner->executable() != executable || deferredGraph == graph ||
      !isTopLevel(graph))
    deferred.take();
}

void deferSnapshot(CUgraph graph, const std::shared_ptr<SnapshotOwner>& owner) {
  DeferredSnapshot& deferred = perProcess<DeferredSnapshot>();
  const std::lock_guard lock(deferred.mutex);
  if (deferred.owner.lock() != owner) deferred.take();
  // A capture changes its graph, and a parent destroys its child, with no call that names it.
  const bool isWatched = !model::anyCaptureIsUnderWay() && isTopLevel(graph);
  owner->noteSource({graph, isWatched ? graphRevision.load() : 0, graphIdOf(graph)});
  deferred.owner = owner;
  deferredGraph = graph;
  if (!isWatched) deferred.take();
}

bool leaveToSnapshot(CUgraph graph) {
  ++graphRevision;
  if (graph == nullptr || deferredGraph != graph) return false;
  DeferredSnapshot& deferred = perProcess<DeferredSnapshot>();
  const std::lock_guard lock(deferred.mutex);
  if (deferredGraph != graph) return false;
  const auto owner = std::exchange(deferred.owner, {}).lock();
  deferredGraph = nullptr;
  return owner != nullptr && owner->adopt(graph);
}

}  // namespace tracecup::graph

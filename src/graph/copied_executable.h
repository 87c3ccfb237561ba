// An executable whose nodes are traced by launching an instrumented copy in its place. Until then
// it costs no GPU memory, and the program's graph is never changed.
#pragma once

#include <atomic>

#include "graph/deferred_snapshot.h"
#include "graph/executable.h"
#include "graph/instrumented_copy.h"
#include "graph/launch_order.h"

namespace tracecup::graph {

// No instrumented copy is made but between these two.
void beginNodeTracing();
void endNodeTracing();
bool nodesAreTraced();
// Differs from one time that they are traced to the next. 0 while they are not.
uint64_t profileOfNodes();

class CopiedExecutable final : public Executable,
                               public SnapshotOwner,
                               public std::enable_shared_from_this<CopiedExecutable> {
 public:
  // For one that has just been instantiated. Follow it with deferSnapshot(), for that same source.
  CopiedExecutable(CUgraphExec handle, SourceNodes source, unsigned long long flags);
  ~CopiedExecutable() override;

  bool update(CUgraph graph, const Proceed& proceed) override;
  void beforeOwnLaunch(CUstream stream) override;
  bool releaseMemory(const model::Context* context) override;
  void releaseModule(model::ModuleHandle module) override;

  CUgraphExec executable() const override { return handle(); }
  void noteSource(GraphVersion source) override;
  void catchUp() override;
  bool adopt(CUgraph graph) override;

 private:
  void catchUpLocked() override;
  std::optional<ReportedGraph> makeReportedGraph() override;
  void applyParams(size_t index, const CUgraphNodeParams& params) override;
  void applyEnabled(size_t index) override;
  Need findNeed(timing::ContextTimer& timer) override;
  void build(timing::ContextTimer& idle, bool isSpeculative) override;
  std::unique_ptr<Run> launchWithMarks(const Launch& launch) override;
  void abandon() override;

  // Drops the copy unless `change` returns true.
  template <typename Change>
  void passToCopy(Change change);
  void disableInCopy();
  NodeParams paramsAt(size_t index) const;
  void forgetReportedGraph();

  unsigned long long flags_;
  std::optional<Snapshot> snapshot_;
  bool reportedGraphIsKnown_ = false;
  // The latest update, while the snapshot lacks it.
  GraphVersion noted_;
  driver::OwnGraph adopted_;

  std::unique_ptr<InstrumentedCopy> copy_;
  bool copyIsStale_ = false;
  LaunchOrder order_;
  // It rises with each launch on a crowded GPU, and falls with each other.
  int crowding_ = 0;
  bool expectsCrowd_ = false;
};

}  // namespace tracecup::graph

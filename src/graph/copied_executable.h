// An executable whose nodes are traced by launching an instrumented copy in its place. Until then
// it costs no GPU memory, and the program's graph is never changed.
#pragma once

#include <atomic>

#include "graph/executable.h"
#include "graph/instrumented_copy.h"
#include "graph/launch_order.h"

namespace tracecup::graph {

// No instrumented copy is made while this is false.
inline constinit std::atomic<bool> nodesAreTraced = false;

class CopiedExecutable final : public Executable,
                               public std::enable_shared_from_this<CopiedExecutable> {
 public:
  // For one that has just been instantiated. Follow it with lend(), for that same source.
  CopiedExecutable(CUgraphExec handle, SourceNodes source, unsigned long long flags);
  ~CopiedExecutable() override;

  bool update(CUgraph graph, const Proceed& proceed) override;
  void beforeOwnLaunch(CUstream stream) override;
  bool releaseMemory(const model::Context* context) override;
  void releaseModule(model::ModuleHandle module) override;

  // These are for the loan. The first only notes the graph, which must stay as it is until one of
  // the others is called.
  void replace(GraphVersion source);
  // Copies the graph that replace() has noted, if any.
  void catchUp();
  // For a graph that the program is destroying. True if it is the noted one, which is now ours.
  bool adopt(CUgraph graph);

 private:
  void catchUpLocked() override;
  std::optional<StandIn> makeStandIn() override;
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
  void forgetStandIn();

  unsigned long long flags_;
  std::optional<Snapshot> snapshot_;
  bool standInIsKnown_ = false;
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

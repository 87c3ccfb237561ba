// What the library keeps for one of the program's executable graphs, to trace its nodes.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "graph/stamps/run.h"
#include "graph/structure/snapshot.h"
#include "model/module.h"
#include "timing/idle_context.h"

namespace tracecup::graph {

// Whatever fails here costs only the nodes' records: the graph is then timed as a whole, as it is
// by this class itself. CopiedExecutable and StampedExecutable do more.
class Executable {
 public:
  // Makes the program's call, and tells whether it succeeded.
  using Proceed = std::function<bool()>;

  // The graph that callbacks show for it, with its ids.
  struct ReportedGraph {
    CUgraph graph;
    // By index.
    const Nodes& nodes;
    const Nodes& sourceNodes;
    // Null if it only has an empty node for each of those, and no edges.
    const Snapshot* snapshot;
  };

  // What it has to gain from a moment at which its context is idle.
  enum class Need : uint8_t { kNothing, kBetterTimes, kAnyTimes };

  struct Launch {
    timing::ContextTimer& timer;
    CUstream stream;
    bool isCrowded;
    // Is told of each node that has changed since the last launch. A disabled one has no params.
    std::function<void(size_t index, NodeIds ids, const NodeParams&)> describe;
    // Is called just before the launch.
    std::function<void()> begin;
  };

  // `obstacle` says why its nodes cannot be traced.
  Executable(CUgraphExec handle, std::string obstacle);
  virtual ~Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  CUgraphExec handle() const { return handle_; }
  uint32_t id() const { return id_; }
  size_t nodeCount() const { return source_.size(); }

  // Nothing, with a diagnostic, if there is none.
  std::optional<ReportedGraph> reportedGraph();

  // These two make the program's call.
  virtual bool update(CUgraph graph, const Proceed& proceed);
  virtual bool setChild(CUgraphNode sourceNode, CUgraph child, const Proceed& proceed);
  // After an update has failed: the node whose change of type our stamps hid from the driver, if
  // any.
  virtual CUgraphNode retypedNodeOf(CUgraph /*graph*/) { return nullptr; }
  // These follow a call that has succeeded. The first returns the node's index, if it is known.
  std::optional<size_t> setParams(CUgraphNode sourceNode, const CUgraphNodeParams& params);
  void setEnabled(CUgraphNode sourceNode, bool enabled);
  // For an update whose meaning we do not know.
  void stopFollowing(const std::string& cause);

  // The timer is that of a stream to launch it on.
  Need needIn(timing::ContextTimer& timer);
  // `isSpeculative` is for one that may never be launched.
  void prepare(const timing::IdleContext& idle, bool isSpeculative);
  // Null, with a diagnostic, if nothing was launched.
  std::unique_ptr<Run> launch(const Launch& launch);

  // Call before the program's own call launches it.
  virtual void beforeOwnLaunch(CUstream /*stream*/) {}
  // Frees its GPU memory, in one context or in any. True if it had some.
  virtual bool releaseMemory(const model::Context* /*context*/) { return false; }
  // Call before a module is unloaded.
  virtual void releaseModule(model::ModuleHandle /*module*/) {}

 protected:
  // For one that cannot be launched with marks now, but may be later.
  struct NotNow : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  Executable(CUgraphExec handle, SourceNodes source);

  // Gives up if `change` throws, and does nothing after that.
  void follow(const std::function<void()>& change);
  void giveUp(const std::string& cause);
  void noteChange(size_t index);
  void noteAllChanged();

  // What a kind of executable adds to the public methods. These are called with the lock held, and
  // only until it has been given up. They throw std::runtime_error.
  virtual void catchUpLocked() {}
  virtual std::optional<ReportedGraph> makeReportedGraph() { return std::nullopt; }
  virtual void applyParams(size_t /*index*/, const CUgraphNodeParams& /*params*/) {}
  virtual void applyEnabled(size_t /*index*/) {}
  virtual Need findNeed(timing::ContextTimer& /*timer*/) { return Need::kNothing; }
  virtual void build(timing::ContextTimer& /*idle*/, bool /*isSpeculative*/) {}
  virtual std::unique_ptr<Run> launchWithMarks(const Launch& /*launch*/) { return nullptr; }
  virtual void abandon() {}

  // For launchWithMarks(). Calls fit(index, params) for each node that has changed.
  void describeChanges(const Launch& launch, const std::function<NodeParams(size_t)>& paramsAt,
                       const std::function<void(size_t, const NodeParams&)>& fit);

  std::mutex& mutex() { return mutex_; }
  SourceNodes& source() { return source_; }

 private:
  CUgraphExec handle_;
  uint32_t id_;

  std::mutex mutex_;
  SourceNodes source_;
  // Why it has been given up, if it has.
  std::optional<std::string> obstacle_;
  // Why the last attempt to prepare it failed, and when another is worth making.
  std::string refusal_;
  Nanoseconds retryAt_ = 0;
  std::vector<bool> changed_;
  bool anyChanged_ = false;
};

}  // namespace tracecup::graph

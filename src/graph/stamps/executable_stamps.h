// The stamps that one executable has from the program's own graph.
#pragma once

#include <mutex>

#include "graph/stamps/stamps.h"

namespace tracecup::graph {

// Call before cuGraphDestroy. True if an executable keeps the graph, so that the call must not run:
// only its nodes can name that executable's stamps.
bool leaveToExecutables(CUgraph graph);

// Call before a graph loses its stamps, or is destroyed as part of another.
void detachExecutablesFrom(CUgraph graph);

class ExecutableStamps {
 public:
  // The stamps must have been disabled.
  ExecutableStamps(CUgraphExec executable, std::span<const Layout> layouts);
  ~ExecutableStamps();
  ExecutableStamps(const ExecutableStamps&) = delete;
  ExecutableStamps& operator=(const ExecutableStamps&) = delete;

  // Hold this from enable() until the launch has been made.
  std::unique_lock<std::mutex> hold() { return std::unique_lock(mutex_); }
  // Null if they are not enabled.
  const Stamps* stamps() const { return stamps_ ? &*stamps_ : nullptr; }
  // Throws std::runtime_error.
  void enable(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan);

  void disable();
  // Call while the stamps' nodes still exist.
  void detach();

 private:
  friend bool leaveToExecutables(CUgraph graph);
  void disableLocked();

  CUgraphExec executable_;
  // The first is the top graph.
  std::vector<CUgraph> graphs_;
  std::shared_ptr<CUgraph_st> kept_;

  std::mutex mutex_;
  Nodes nodes_;  // Empty once detached.
  std::optional<Stamps> stamps_;
};

}  // namespace tracecup::graph

#include "graph/stamps/executable_stamps.h"

#include <unordered_map>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/handles.h"
#include "driver/scopes.h"
#include "graph/structure/hidden.h"

namespace tracecup::graph {
namespace {

// Its lock comes before any one executable's stamps'.
struct Users {
  std::mutex mutex;
  std::unordered_multimap<CUgraph, ExecutableStamps*> byGraph;
};

}  // namespace

bool leaveToExecutables(CUgraph graph) {
  if (!anyNodeIsHidden()) return false;
  auto& [mutex, byGraph] = perProcess<Users>();
  const std::lock_guard lock(mutex);
  std::shared_ptr<CUgraph_st> kept;
  for (auto [user, end] = byGraph.equal_range(graph); user != end; ++user) {
    ExecutableStamps& stamps = *user->second;
    // The driver refuses to destroy a graph that is part of another.
    if (stamps.graphs_[0] != graph) continue;
    if (!kept) kept.reset(graph, driver::Destroy());
    stamps.kept_ = kept;
  }
  return kept != nullptr;
}

void detachExecutablesFrom(CUgraph graph) {
  auto& [mutex, byGraph] = perProcess<Users>();
  const std::lock_guard lock(mutex);
  for (auto [user, end] = byGraph.equal_range(graph); user != end; ++user) user->second->detach();
  byGraph.erase(graph);
}

ExecutableStamps::ExecutableStamps(CUgraphExec executable, std::span<const Layout> layouts)
    : executable_(executable) {
  for (const Layout& layout : layouts) {
    graphs_.push_back(layout.graph->graph);
    const Nodes own = hiddenIn(graphs_.back()).current;
    nodes_.insert(nodes_.end(), own.begin(), own.end());
  }
  auto& [mutex, byGraph] = perProcess<Users>();
  const std::lock_guard lock(mutex);
  for (CUgraph graph : graphs_) byGraph.emplace(graph, this);
}

ExecutableStamps::~ExecutableStamps() {
  const driver::RelaxedCapture relaxed;
  auto& [mutex, byGraph] = perProcess<Users>();
  const std::lock_guard lock(mutex);
  for (CUgraph graph : graphs_) {
    for (auto [user, end] = byGraph.equal_range(graph); user != end;)
      user = user->second == this ? byGraph.erase(user) : std::next(user);
  }
  kept_.reset();
}

void ExecutableStamps::enable(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan) {
  if (nodes_.empty())
    throw std::runtime_error(
        "it cannot be cloned, and its graph has since been edited or used in an update");
  Stamps& stamps = stamps_.emplace(timer, std::move(plan));
  try {
    stamps.bind(executable_, nodes_);
    stamps.enableAll();
  } catch (const std::exception&) {
    disableLocked();
    throw;
  }
}

void ExecutableStamps::disable() {
  const auto held = hold();
  disableLocked();
}

void ExecutableStamps::disableLocked() {
  if (!stamps_) return;
  const driver::RelaxedCapture relaxed;
  for (CUgraphNode node : nodes_) {
    // One that goes on running would write into memory that is reused, so it is tried twice.
    CUresult result = driver::cuGraphNodeSetEnabled(executable_, node, 0);
    if (result != CUDA_SUCCESS) result = driver::cuGraphNodeSetEnabled(executable_, node, 0);
    if (result == CUDA_SUCCESS) continue;
    warn(diagnostic::kGraphChanged,
         formatted("a stamp could not be disabled ({}), so the times of graphs may be wrong",
                   driver::errorName(result)));
  }
  stamps_.reset();
}

void ExecutableStamps::detach() {
  const auto held = hold();
  disableLocked();
  nodes_.clear();
}

}  // namespace tracecup::graph

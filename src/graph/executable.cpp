#include "graph/executable.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "graph/stamps/embedding.h"

namespace tracecup::graph {

Executable::Executable(CUgraphExec handle, std::string obstacle)
    : handle_(handle), id_(graphIdOf(handle)), obstacle_(std::move(obstacle)) {}

Executable::Executable(CUgraphExec handle, SourceNodes source)
    : handle_(handle), id_(graphIdOf(handle)), source_(std::move(source)) {
  noteAllChanged();
}

void Executable::follow(const std::function<void()>& change) try {
  if (!obstacle_) change();
} catch (const driver::Error& error) {
  giveUp(formatted("a change to it could not be followed ({})", error.what()));
} catch (const std::exception& error) {
  giveUp(error.what());
}

void Executable::giveUp(const std::string& cause) {
  if (obstacle_) return;
  const driver::RelaxedCapture relaxed;
  abandon();
  obstacle_ = cause;
}

void Executable::stopFollowing(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  giveUp(cause);
}

std::optional<Executable::ReportedGraph> Executable::reportedGraph() {
  const std::lock_guard lock(mutex_);
  std::optional<ReportedGraph> made;
  follow([&] {
    catchUpLocked();
    if (const auto own = makeReportedGraph()) made.emplace(*own);
  });
  if (obstacle_)
    warn(diagnostic::kGraphCallbacksMissing,
         formatted("the nodes of an executable graph have no callbacks, because {}", *obstacle_));
  return made;
}

bool Executable::update(CUgraph graph, const Proceed& proceed) {
  removeStampsFrom(graph);
  if (proceed()) return true;
  if (hasStampsForGood(graph)) {
    warn(diagnostic::kGraphChanged,
         "an update of a graph that is timed as a whole failed, maybe because the new graph has "
         "stamps that it cannot lose");
  }
  return false;
}

bool Executable::setChild(CUgraphNode sourceNode, CUgraph child, const Proceed& proceed) {
  removeStampsFrom(child);
  if (!proceed()) return false;
  setParams(sourceNode, {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph{child}});
  return true;
}

std::optional<size_t> Executable::setParams(CUgraphNode sourceNode,
                                            const CUgraphNodeParams& params) {
  const std::lock_guard lock(mutex_);
  std::optional<size_t> known;
  const auto change = [&] {
    catchUpLocked();
    const size_t index = source_.indexOf(sourceNode);
    applyParams(index, params);
    noteChange(index);
    known = index;
  };
  follow(std::cref(change));
  return known;
}

void Executable::setEnabled(CUgraphNode sourceNode, bool enabled) {
  const std::lock_guard lock(mutex_);
  const driver::RelaxedCapture relaxed;
  follow([&] {
    catchUpLocked();
    const size_t index = source_.indexOf(sourceNode);
    source_.setEnabled(index, enabled);
    applyEnabled(index);
    noteChange(index);
  });
}

void Executable::noteChange(size_t index) { anyChanged_ = changed_[index] = true; }

void Executable::noteAllChanged() {
  changed_.assign(source_.size(), true);
  anyChanged_ = true;
}

void Executable::describeChanges(const Launch& launch,
                                 const std::function<NodeParams(size_t)>& paramsAt,
                                 const std::function<void(size_t, const NodeParams&)>& fit) {
  for (size_t index = 0; anyChanged_ && index < changed_.size(); ++index) {
    if (!changed_[index]) continue;
    const NodeParams params = source_.isEnabled(index) ? paramsAt(index) : NodeParams();
    launch.describe(index, {nodeId(id_, source_.numbers()[index]), source_.latestIds[index]},
                    params);
    fit(index, params);
    changed_[index] = false;
  }
  anyChanged_ = false;
}

Executable::Need Executable::needIn(timing::ContextTimer& timer) {
  const std::lock_guard lock(mutex_);
  Need need = Need::kNothing;
  follow([&] { need = findNeed(timer); });
  if (need == Need::kNothing || refusal_.empty()) return need;
  return hostNow() < retryAt_ ? Need::kNothing : Need::kBetterTimes;
}

void Executable::prepare(const timing::IdleContext& idle, bool isSpeculative) {
  const std::lock_guard lock(mutex_);
  const auto refuse = [&](const char* cause) {
    if (isSpeculative) return;
    refusal_ = cause;
    retryAt_ = hostNow() + kSecond;
  };
  refusal_.clear();
  try {
    if (!obstacle_) build(idle.timer(), isSpeculative);
  } catch (const NotNow& error) {
    refuse(error.what());
  } catch (const driver::Error& error) {
    const std::string cause = formatted("it could not be instrumented ({})", error.what());
    error.result() == CUDA_ERROR_OUT_OF_MEMORY ? refuse(cause.c_str()) : giveUp(cause);
  } catch (const std::exception& error) {
    giveUp(error.what());
  }
}

std::unique_ptr<Run> Executable::launch(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  std::string cause;
  try {
    const driver::InContext inContext(launch.timer.context().handle);
    if (!obstacle_) return launchWithMarks(launch);
  } catch (const NotNow& error) {
    cause = refusal_.empty() ? error.what() : refusal_;
  } catch (const driver::Error& error) {
    cause = formatted("it could not be launched with its marks ({})", error.what());
  } catch (const std::exception& error) {
    giveUp(error.what());
  }
  warn(diagnostic::kGraphTimedWhole,
       formatted("a graph is timed as a whole, and its nodes have no records, because {}",
                 obstacle_.value_or(cause)));
  return nullptr;
}

}  // namespace tracecup::graph

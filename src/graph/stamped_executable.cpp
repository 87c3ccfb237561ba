#include "graph/stamped_executable.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "graph/stamps/embedding.h"

namespace tracecup::graph {

StampedExecutable::StampedExecutable(CUgraphExec handle, SourceNodes source,
                                     std::unique_ptr<Topology> topology,
                                     std::span<const Layout> layouts, const model::Context& context)
    : Executable(handle, std::move(source)),
      context_(context),
      topology_(std::move(topology)),
      plan_(std::make_shared<Plan>(layouts, this->source().nodes(), context)),
      stamps_(handle, layouts) {
  Topology::forEachNode(*topology_, [&](Topology::Node& node) { byHandle_[node.handle] = &node; });
  for (CUgraphNode node : this->source().nodes()) {
    this->source().latestIds[byIndex_.size()] = knownNode(node).id;
    byIndex_.push_back(byHandle_.at(node));
  }
}

StampedExecutable::~StampedExecutable() {
  const driver::RelaxedCapture relaxed;
  if (reportedGraph_) forgetGraph(reportedGraph_.get());
  reportedGraph_.reset();
}

std::optional<Executable::ReportedGraph> StampedExecutable::makeReportedGraph() {
  if (!reportedGraph_) {
    const driver::RelaxedCapture relaxed;
    CUgraph graph = nullptr;
    driver::check(driver::cuGraphCreate(&graph, 0));
    reportedGraph_.reset(graph);
    std::vector<CUgraphNodeType> types;
    for (const Topology::Node* node : byIndex_) {
      driver::check(
          driver::cuGraphAddEmptyNode(&reportedGraphNodes_.emplace_back(), graph, nullptr, 0));
      types.push_back(node->type);
    }
    learnReportedGraph(graph, id(), reportedGraphNodes_, source().numbers(), types);
  }
  return ReportedGraph{reportedGraph_.get(), reportedGraphNodes_, source().nodes(), nullptr};
}

void StampedExecutable::applyParams(size_t index, const CUgraphNodeParams& params) {
  applyChange(byIndex_[index]->params, params);
}

bool StampedExecutable::update(CUgraph graph, const Proceed& proceed) {
  const std::lock_guard lock(mutex());
  return replace(*topology_, graph, proceed);
}

bool StampedExecutable::setChild(CUgraphNode sourceNode, CUgraph child, const Proceed& proceed) {
  const std::lock_guard lock(mutex());
  const auto found = byHandle_.find(sourceNode);
  if (found == byHandle_.end() || found->second->type != CU_GRAPH_NODE_TYPE_GRAPH) return proceed();
  return replace(found->second->inner[0], child, proceed);
}

// The driver accepts only a graph with the same stamps, whether or not the nodes are still traced.
bool StampedExecutable::replace(Topology& own, CUgraph graph, const Proceed& proceed) {
  // They are about to get the other graph's idle kernels.
  stamps_.disable();
  std::optional<Topology> next;
  try {
    const driver::RelaxedCapture relaxed;
    if (graph != nullptr) next = readTopology(graph, own.place, own.repeats);
    if (next && next->signature != own.signature) next.reset();
    if (next) {
      forEachPair(*next, own,
                  [](Topology::Node& node, const Topology::Node& old) { node.guard = old.guard; });
      embedStamps(*next);
    }
  } catch (const std::runtime_error& error) {
    warn(diagnostic::kGraphChanged,
         formatted("an update of a graph may fail, because it could not be given stamps ({})",
                   error.what()));
  }
  if (!proceed()) return false;
  if (!next) {
    giveUp(SourceNodes::kUnpaired);
    return true;
  }
  forEachPair(own, *next, [&](Topology::Node& node, const Topology::Node& other) {
    node.params = other.params;
    source().latestIds[source().indexOf(node.handle)] = knownNode(other.handle).id;
  });
  noteAllChanged();
  return true;
}

CUgraphNode StampedExecutable::retypedNodeOf(CUgraph graph) try {
  const std::lock_guard lock(mutex());
  const driver::RelaxedCapture relaxed;
  return graph != nullptr ? firstRetyped(*topology_, readTopology(graph)) : nullptr;
} catch (const std::runtime_error&) {
  return nullptr;  // The driver's own reason stands.
}

Executable::Need StampedExecutable::findNeed(timing::ContextTimer& /*timer*/) {
  return timing::ContextTimer::of(context_.owner()).awaitsIdleMoment() ? Need::kAnyTimes
                                                                       : Need::kNothing;
}

std::unique_ptr<Run> StampedExecutable::launchWithMarks(const Launch& launch) {
  timing::ContextTimer& timer = launch.timer.owner();
  if (&timer.context() != &context_.owner())
    throw NotNow("it cannot be cloned, and was launched in another context than its kernels'");
  if (timer.kernels() == nullptr) {
    throw NotNow(timer.awaitsIdleMoment()
                     ? "its GPU has not been idle since tracing began; synchronise the device once"
                     : "it cannot be cloned, and tracecup's own kernels cannot be used");
  }
  const auto held = stamps_.hold();
  if (stamps_.stamps() == nullptr) {
    stamps_.enable(timer, plan_);
    noteAllChanged();
  }
  const Stamps& stamps = *stamps_.stamps();
  describeChanges(
      launch, [&](size_t index) { return byIndex_[index]->params; },
      [&](size_t index, const NodeParams& params) { stamps.fitTo(index, params); });
  launch.begin();
  return stamps.launch(launch.stream);
}

void StampedExecutable::beforeOwnLaunch(CUstream /*stream*/) { stamps_.disable(); }

}  // namespace tracecup::graph

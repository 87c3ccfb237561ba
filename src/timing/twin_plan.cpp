#include "timing/twin_plan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace tracecup::timing {
namespace {

// A wider join gets a mark, or each node after it would carry the whole list.
constexpr size_t kMostMarksPassedOn = 16;

// What has finished by some point in a graph.
struct Past {
  void merge(const Past& other) {
    marks.insert(marks.end(), other.marks.begin(), other.marks.end());
    workByLane.resize(std::max(workByLane.size(), other.workByLane.size()));
    for (size_t lane = 0; lane < other.workByLane.size(); ++lane)
      workByLane[lane] = std::max(workByLane[lane], other.workByLane[lane]);
  }

  std::vector<uint32_t> marks;
  std::vector<uint32_t> workByLane;
};

bool isWork(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET;
}

class Planner {
 public:
  Planner(TwinPlan& plan, const model::Nodes& nodes, const TwinPlan::AddMark& addMark)
      : plan_(plan), addMark_(addMark) {
    for (uint32_t index = 0; index < nodes.size(); ++index) indices_[nodes[index]] = index;
  }

  // Returns what has finished when the graph has.
  Past visit(CUgraph graph, const Past& entry) {
    const model::Nodes sinks = model::sinksOf(graph);
    std::unordered_map<CUgraphNode, Past> after;
    const auto pastOf = [&](const model::Nodes& nodes) {
      Past past = nodes.empty() ? entry : Past{};
      for (CUgraphNode node : nodes) past.merge(after.at(node));
      return past;
    };
    // Read first, since marks become dependencies too.
    std::vector<std::pair<CUgraphNode, model::Nodes>> ordered;
    for (CUgraphNode node : model::withAncestors(model::nodesOf(graph))) {
      ordered.emplace_back(node, model::dependenciesOf(node));
      if (model::hasProgrammaticDependency(node)) programmatic_.insert(node);
    }
    for (const auto& [node, dependencies] : ordered)
      after[node] = visit(graph, node, pastOf(dependencies));
    return pastOf(sinks);
  }

 private:
  Past visit(CUgraph graph, CUgraphNode node, Past past) {
    const CUgraphNodeType type = model::typeOf(node);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) past = visit(model::childOf(node), past);
    const bool takesNoTime = type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_EMPTY;
    if (takesNoTime && past.marks.size() <= kMostMarksPassedOn) return past;

    const uint32_t mark = plan_.markCount();
    plan_.isInChain.push_back(addMark_(graph, node, mark));
    if (isWork(type)) {
      plan_.work.push_back(
          {indices_.at(node), mark, past.marks, takeLane(past), programmatic_.contains(node)});
    }
    past.marks = {mark};
    return past;
  }

  // The first lane all of whose work has finished.
  uint32_t takeLane(Past& past) {
    past.workByLane.resize(workByLane_.size());
    uint32_t lane = 0;
    while (lane < workByLane_.size() && workByLane_[lane] != past.workByLane[lane]) ++lane;
    if (lane == TwinPlan::kMostLanes) lane = plan_.work.size() % TwinPlan::kMostLanes;
    workByLane_.resize(std::max<size_t>(workByLane_.size(), lane + 1));
    past.workByLane.resize(workByLane_.size());
    past.workByLane[lane] = ++workByLane_[lane];
    plan_.laneCount = workByLane_.size();
    return lane;
  }

  TwinPlan& plan_;
  const TwinPlan::AddMark& addMark_;
  std::unordered_map<CUgraphNode, uint32_t> indices_;
  std::unordered_set<CUgraphNode> programmatic_;
  std::vector<uint32_t> workByLane_;
};

}  // namespace

TwinPlan::TwinPlan(CUgraph graph, const model::Nodes& nodes, const AddMark& addMark) {
  Planner(*this, nodes, addMark).visit(graph, {{kFirstMark}, {}});
}

}  // namespace tracecup::timing

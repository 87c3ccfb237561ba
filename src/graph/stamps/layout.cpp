#include "graph/stamps/layout.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "driver/error.h"

namespace tracecup::graph {
namespace {

using Node = Topology::Node;
using Role = Layout::Role;
using Wait = Layout::Wait;

// A wider join gets a stamp, or each node after it would carry the whole list.
constexpr size_t kMostStampsPassedOn = 16;
constexpr CUgraphEdgeData kProgrammatic{CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                                        CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

bool takesNoTime(const Node& node) {
  return node.type == CU_GRAPH_NODE_TYPE_EMPTY || isMemoryNode(node.type);
}

// The driver submits the kernels before such a node apart from those after it. A chain of stamps
// that passed it by would run late, and take a buffer for each stamp.
bool splitsLaunch(const Node& node, const Topology& graph) {
  if (node.kernel() != nullptr || takesNoTime(node)) return false;
  // In a conditional body, copies and memsets are kernels.
  if (node.isWork()) return !graph.repeats;
  if (node.type != CU_GRAPH_NODE_TYPE_GRAPH) return true;
  const Topology& child = node.inner[0];
  return std::any_of(child.nodes.begin(), child.nodes.end(),
                     [&](const Node& each) { return splitsLaunch(each, child); });
}

class Builder {
 public:
  Builder(const Topology& graph, const Style& style) : graph_(graph), style_(style) {
    dependents_.resize(graph.nodes.size());
    for (const Node& node : graph.nodes) {
      for (const auto& dependency : node.dependencies) ++dependents_[dependency.position];
      isSplit_ |= splitsLaunch(node, graph);
    }
  }

  Layout build() {
    const bool isTop = graph_.place == Topology::Place::kTop;
    Past entry{{Layout::kOutside}};
    if (graph_.place != Topology::Place::kChild)
      entry = {{addStamp(isTop ? Role::kBegin : Role::kEntry)}};
    for (uint32_t position = 0; position < graph_.nodes.size(); ++position)
      after_.push_back(visit(position, pastOf(graph_.nodes[position], entry)));
    followClosely();
    // A launch costs the host over half a microsecond for each sink, so there is only one.
    if (isTop) {
      const uint32_t publish = addStamp(Role::kPublish);
      for (uint32_t stamp = 0; stamp < publish; ++stamp) {
        if (!states_[stamp].isFollowed && !states_[stamp].isGuard) link(stamp, publish);
      }
    }
    return std::move(layout_);
  }

 private:
  // What is known of the nodes before some point.
  struct Past {
    std::vector<uint32_t> stamps;
    bool endsLaunchPart = false;
    // The last stamp of each chain beside dependent launches, and how many of those came in a row.
    std::array<std::optional<uint32_t>, kOverlapChains> overlapStamps;
    uint32_t overlaps = 0;
  };

  struct State {
    bool isFollowed = false;  // By another stamp.
    bool isGuard = false;
    // Among the added edges: the one from the stamp before it, if there is just one.
    uint32_t chainEdge = kNone;
  };

  uint32_t vertexOf(uint32_t stamp) const { return graph_.nodes.size() + stamp; }

  uint32_t addStamp(Role role, uint32_t position = kNone) {
    layout_.stamps.push_back({role, position});
    states_.emplace_back();
    return layout_.stamps.size() - 1;
  }

  void link(uint32_t from, uint32_t to) {
    states_[from].isFollowed = true;
    layout_.added.push_back({vertexOf(from), vertexOf(to)});
  }

  Past pastOf(const Node& node, const Past& entry) const {
    Past past = node.dependencies.empty() ? entry : Past{};
    for (const auto& dependency : node.dependencies) {
      const Past& each = after_[dependency.position];
      past.stamps.insert(past.stamps.end(), each.stamps.begin(), each.stamps.end());
      past.endsLaunchPart |= each.endsLaunchPart || (isSplit_ && node.dependencies.size() > 1);
      past.overlaps = std::max(past.overlaps, each.overlaps);
      for (uint32_t chain = 0; chain < kOverlapChains; ++chain) {
        const std::optional<uint32_t> last = each.overlapStamps[chain];
        if (last && !states_[*last].isFollowed) past.overlapStamps[chain] = last;
      }
    }
    std::sort(past.stamps.begin(), past.stamps.end());
    past.stamps.erase(std::unique(past.stamps.begin(), past.stamps.end()), past.stamps.end());
    return past;
  }

  Past visit(uint32_t position, Past past) {
    const Node& node = graph_.nodes[position];
    Layout::Marks& marks = layout_.marks.emplace_back(Layout::Marks{past.stamps});
    const bool forks = isSplit_ && dependents_[position] > 1;
    if (takesNoTime(node) && past.stamps.size() <= kMostStampsPassedOn) {
      past.endsLaunchPart |= forks;
      return past;
    }
    std::erase(past.stamps, Layout::kOutside);
    const bool splits = splitsLaunch(node, graph_);
    bool isInChain = false;
    if (!node.overlaps()) {
      isInChain = guard(position, past, style_.isInChain || splits || past.endsLaunchPart);
    } else if (!style_.hasEvents) {
      std::optional<uint32_t>& last = past.overlapStamps[past.overlaps % kOverlapChains];
      last = marks.start = addOverlapStamp(position, last);
    }
    marks.end = addStamp(Role::kEnd, position);
    layout_.added.push_back({position, vertexOf(marks.end)});
    if (!isInChain && !past.endsLaunchPart) continueChains(past.stamps, marks.end);
    return {
        {marks.end}, splits || forks, past.overlapStamps, node.overlaps() ? past.overlaps + 1 : 0};
  }

  // Returns whether the node's stamps are now in its own chain.
  bool guard(uint32_t position, Past& past, bool endsChain) {
    const Node& node = graph_.nodes[position];
    Layout::Marks& marks = layout_.marks[position];
    if (node.guard == Guard::kFootprint && !style_.hasEvents) {
      marks.start = addStamp(Role::kFootprint, position);
      for (const uint32_t stamp : past.stamps) link(stamp, marks.start);
      past.stamps = {marks.start};
    }
    const bool isFirst =
        past.stamps.size() == 1 && layout_.stamps[past.stamps[0]].role == Role::kBegin;
    if (!endsChain && !isFirst && node.guard == Guard::kNone && node.inner.empty()) return false;

    const bool isClose = style_.hasDependentLaunches && past.stamps.size() == 1 &&
                         node.kernel() != nullptr && !node.kernel()->isCooperative();
    if (!past.stamps.empty()) marks.wait = isClose ? Wait::kForStart : Wait::kForEnd;
    for (const uint32_t stamp : past.stamps) {
      states_[stamp].isGuard = true;
      layout_.added.push_back(
          {vertexOf(stamp), position, isClose ? kProgrammatic : CUgraphEdgeData{}});
    }
    if (past.endsLaunchPart && !style_.isOwn && !past.stamps.empty()) marks.wait = Wait::kForPart;
    if (!endsChain || !style_.isOwn) return false;
    for (const auto& [from, edge] : node.dependencies) {
      if (layout_.marks[from].end != kNone) layout_.removed.push_back({from, position, edge});
    }
    return true;
  }

  uint32_t addOverlapStamp(uint32_t position, std::optional<uint32_t> previous) {
    const uint32_t stamp = addStamp(Role::kOverlap, position);
    for (const auto& [from, edge] : graph_.nodes[position].dependencies)
      layout_.added.push_back({from, vertexOf(stamp), edge});
    if (previous) link(*previous, stamp);
    return stamp;
  }

  // At a fork the first branch continues the chain, and at a join the chains end in one.
  void continueChains(const std::vector<uint32_t>& before, uint32_t stamp) {
    const size_t first = layout_.added.size();
    for (const uint32_t each : before) {
      if (!states_[each].isFollowed) link(each, stamp);
    }
    if (layout_.added.size() == first + 1) states_[stamp].chainEdge = first;
  }

  // That takes most of a stamp's cost off the program's chain.
  void followClosely() {
    for (uint32_t stamp = 0; style_.hasDependentLaunches && stamp < states_.size(); ++stamp) {
      const State& state = states_[stamp];
      const Layout::Stamp& own = layout_.stamps[stamp];
      if (state.chainEdge == kNone || graph_.nodes[own.position].kernel() == nullptr) continue;
      Layout::Edge& edge = layout_.added[state.chainEdge];
      // A second programmatic dependent would slow the guarded kernel.
      if (states_[edge.from - vertexOf(0)].isGuard) continue;
      edge.data = kProgrammatic;
      layout_.stamps[stamp].followsClosely = true;
    }
  }

  const Topology& graph_;
  const Style& style_;
  std::vector<uint32_t> dependents_;
  bool isSplit_ = false;
  std::vector<Past> after_;
  std::vector<State> states_;
  Layout layout_;
};

Layout layOutOne(const Topology& graph, const Style& style) {
  // A stamp of ours in the program's graph may have to borrow one of that graph's kernels.
  const bool isBare =
      graph.place == Topology::Place::kChild && !style.isOwn && graph.firstKernel() == nullptr;
  if (isBare || (graph.nodes.empty() && graph.place != Topology::Place::kTop))
    return {.marks{graph.nodes.size(), {{Layout::kOutside}}}};
  return Builder(graph, style).build();
}

// One at a time: given several, the driver takes the first one's data for all.
template <typename Change>
void changeEdges(const Change& change, CUgraph graph, const std::vector<Layout::Edge>& edges,
                 const Nodes& vertices) {
  for (const Layout::Edge& edge : edges)
    driver::check(change(graph, &vertices[edge.from], &vertices[edge.to], &edge.data, 1));
}

// Kernels that race for the SMs start in the order of their creation, and so must their stamps.
std::vector<uint32_t> orderOfCreation(const Layout& layout) {
  std::vector<uint32_t> order(layout.stamps.size());
  std::iota(order.begin(), order.end(), 0);
  const auto racing = std::stable_partition(order.begin(), order.end(), [&](uint32_t stamp) {
    return layout.stamps[stamp].role != Role::kFootprint;
  });
  const auto rankOf = [&](uint32_t stamp) {
    return layout.graph->nodes[layout.stamps[stamp].position].rank;
  };
  std::sort(racing, order.end(), [&](uint32_t a, uint32_t b) { return rankOf(a) < rankOf(b); });
  return order;
}

}  // namespace

std::vector<Layout> layOut(const Topology& top, const Style& style) {
  std::vector<Layout> layouts;
  uint32_t stamps = 0;
  Topology::forEachGraph(top, [&](const Topology& graph) {
    Layout& layout = layouts.emplace_back(layOutOne(graph, style));
    layout.graph = &graph;
    layout.firstStamp = stamps;
    stamps += layout.stamps.size();
  });
  return layouts;
}

Nodes addStamps(const Layout& layout, const std::function<CUgraphNode(uint32_t)>& add) {
  const Topology& graph = *layout.graph;
  Nodes vertices;
  vertices.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) vertices.push_back(node.handle);
  vertices.resize(graph.nodes.size() + layout.stamps.size());
  for (const uint32_t stamp : orderOfCreation(layout))
    vertices[graph.nodes.size() + stamp] = add(stamp);
  changeEdges(driver::cuGraphRemoveDependencies, graph.graph, layout.removed, vertices);
  changeEdges(driver::cuGraphAddDependencies, graph.graph, layout.added, vertices);
  return {vertices.begin() + static_cast<ptrdiff_t>(graph.nodes.size()), vertices.end()};
}

}  // namespace tracecup::graph

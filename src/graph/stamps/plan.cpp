#include "graph/stamps/plan.h"

#include <algorithm>
#include <unordered_map>

namespace tracecup::graph {
namespace {

class Planner {
 public:
  Planner(Plan& plan, std::span<const Layout> layouts, const Nodes& nodes,
          const model::Context& context)
      : plan_(plan), layouts_(layouts), context_(context), indices_(nodes.size()) {
    for (uint32_t index = 0; index < nodes.size(); ++index) indices_[nodes[index]] = index;
  }

  // Takes the next layout. `outside` are the marks of its graph's node.
  void visit(uint32_t scope, const Layout::Marks& outside) {
    const Layout& layout = layouts_.front();
    layouts_ = layouts_.subspan(1);
    const std::vector<Topology::Node>& nodes = layout.graph->nodes;
    CUcontext common = contextOf(layout.graph->firstKernel(), context_.handle);
    for (const Layout::Stamp& stamp : layout.stamps) {
      const bool hasNode = stamp.position != kNone;
      plan_.stamps.push_back({stamp.role, stamp.followsClosely, scope,
                              hasNode ? contextOf(&nodes[stamp.position], common) : common});
    }
    for (size_t position = 0; position < nodes.size(); ++position) {
      const Topology::Node& node = nodes[position];
      const Layout::Marks marks = resolved(layout.marks[position], layout.firstStamp, outside);
      for (const Topology& inner : node.inner) {
        const bool isBody = inner.place == Topology::Place::kBody;
        if (isBody) plan_.workByScope.emplace_back();
        visit(isBody ? plan_.workByScope.size() - 1 : scope, marks);
      }
      if (!node.isWork()) continue;
      const uint32_t index = indices_.at(node.handle);
      plan_.places[index] = plan_.work.size();
      plan_.workByScope[scope].push_back(plan_.work.size());
      plan_.work.push_back(
          {index, node.lane, marks, node.overlaps(), layout.stamps.empty() && nodes.size() > 1});
      plan_.laneCount = std::max(plan_.laneCount, node.lane + 1);
    }
  }

 private:
  CUcontext contextOf(const Topology::Node* node, CUcontext otherwise) const {
    const KernelParams* kernel = node != nullptr ? node->kernel() : nullptr;
    const bool isPart = kernel != nullptr && &kernel->context()->owner() == &context_.owner();
    return isPart ? kernel->launch.ctx : otherwise;
  }

  // Numbers the stamps as the plan does.
  static Layout::Marks resolved(const Layout::Marks& own, uint32_t first,
                                const Layout::Marks& outside) {
    Layout::Marks marks{.start = own.start != kNone ? first + own.start : kNone,
                        .end = own.end != kNone ? first + own.end : outside.end,
                        .wait = own.wait};
    for (const uint32_t stamp : own.before) {
      if (stamp != Layout::kOutside) {
        marks.before.push_back(first + stamp);
      } else {
        marks.before.insert(marks.before.end(), outside.before.begin(), outside.before.end());
        marks.wait = std::max(marks.wait, outside.wait);
      }
    }
    return marks;
  }

  Plan& plan_;
  std::span<const Layout> layouts_;
  const model::Context& context_;
  std::unordered_map<CUgraphNode, uint32_t> indices_;
};

}  // namespace

Plan::Plan(std::span<const Layout> layouts, const Nodes& nodes, const model::Context& context)
    : places(nodes.size(), kNone), publish(layouts[0].stamps.size() - 1) {
  Planner(*this, layouts, nodes, context).visit(0, {});
}

}  // namespace tracecup::graph

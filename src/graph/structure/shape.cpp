#include "graph/structure/shape.h"

#include <algorithm>
#include <unordered_set>

#include "driver/error.h"
#include "graph/structure/bodies.h"
#include "graph/structure/hidden.h"

namespace tracecup::graph {
namespace {

using driver::check;

// The driver refuses to list an edge that has data unless it is given room for that too.
template <typename Query>
std::vector<Neighbour> neighbours(const Query& query, CUgraphNode node) {
  size_t count = 0;
  check(query(node, nullptr, nullptr, &count));
  Nodes nodes(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count != 0) check(query(node, nodes.data(), edges.data(), &count));
  std::vector<Neighbour> all;
  all.reserve(count);
  for (size_t i = 0; i < count; ++i) all.push_back({nodes[i], edges[i]});
  return all;
}

std::vector<Neighbour> withoutHidden(std::vector<Neighbour> all) {
  std::erase_if(all, [](const Neighbour& each) { return isHidden(each.node); });
  return all;
}

Nodes nodesAmong(const std::vector<Neighbour>& neighbours) {
  Nodes nodes;
  nodes.reserve(neighbours.size());
  for (const Neighbour& each : neighbours) nodes.push_back(each.node);
  return nodes;
}

bool isClonable(CUgraphNode node) {
  // CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, which toolkits before 12.4 lack.
  constexpr auto kDeviceUpdatable = static_cast<CUlaunchAttributeID>(13);
  const CUgraphNodeType type = typeOf(node);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL)
    return !isMemoryNode(type) && type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
  // Its value starts with a flag, as this one's does.
  CUlaunchAttributeValue value{};
  driver::cuGraphKernelNodeGetAttribute(node, kDeviceUpdatable, &value);
  return value.cooperative == 0;
}

}  // namespace

Nodes allNodesOf(CUgraph graph) {
  size_t count = 0;
  check(driver::cuGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  if (count != 0) check(driver::cuGraphGetNodes(graph, nodes.data(), &count));
  nodes.resize(count);
  return nodes;
}

Nodes nodesOf(CUgraph graph) {
  Nodes nodes = allNodesOf(graph);
  removeHidden(nodes);
  return nodes;
}

Nodes flatNodesOf(CUgraph graph) {
  Nodes nodes = nodesOf(graph);
  for (size_t i = 0, own = nodes.size(); i < own; ++i) {
    for (CUgraph inside : graphsInside(nodes[i], typeOf(nodes[i]))) {
      const Nodes inner = flatNodesOf(inside);
      nodes.insert(nodes.end(), inner.begin(), inner.end());
    }
  }
  return nodes;
}

CUgraphNodeType typeOf(CUgraphNode node) {
  CUgraphNodeType type{};
  check(driver::cuGraphNodeGetType(node, &type));
  return type;
}

CUgraph childOf(CUgraphNode node) {
  CUgraph child = nullptr;
  if (typeOf(node) == CU_GRAPH_NODE_TYPE_GRAPH)
    check(driver::cuGraphChildGraphNodeGetGraph(node, &child));
  return child;
}

std::vector<CUgraph> graphsInside(CUgraphNode node, CUgraphNodeType type) {
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) return {childOf(node)};
  return type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? bodiesOf(node) : std::vector<CUgraph>();
}

bool areClonable(const Nodes& nodes) { return std::all_of(nodes.begin(), nodes.end(), isClonable); }

std::vector<Neighbour> allEdgesInto(CUgraphNode node) {
  return neighbours(driver::cuGraphNodeGetDependencies, node);
}

std::vector<Neighbour> edgesInto(CUgraphNode node) { return withoutHidden(allEdgesInto(node)); }

std::vector<Neighbour> edgesOutOf(CUgraphNode node) {
  return withoutHidden(neighbours(driver::cuGraphNodeGetDependentNodes, node));
}

Nodes dependenciesOf(CUgraphNode node) { return nodesAmong(edgesInto(node)); }

Nodes dependentsOf(CUgraphNode node) { return nodesAmong(edgesOutOf(node)); }

Nodes sinksOf(CUgraph graph) {
  Nodes nodes = nodesOf(graph);
  std::erase_if(nodes, [](CUgraphNode node) {
    size_t count = 0;
    check(driver::cuGraphNodeGetDependentNodes(node, nullptr, nullptr, &count));
    return count != 0 && (!anyNodeIsHidden() || !edgesOutOf(node).empty());
  });
  return nodes;
}

// Without recursion, since a chain can be a hundred thousand nodes long.
Nodes withAncestors(const Nodes& nodes, bool (*isLeftOut)(CUgraphNode)) {
  struct Visit {
    CUgraphNode node;
    bool isReturn;
  };
  Nodes ordered;
  std::unordered_set<CUgraphNode> seen;
  std::vector<Visit> stack;
  const auto push = [&](const Nodes& next) {
    for (size_t i = next.size(); i-- > 0;) stack.push_back({next[i], false});
  };
  for (push(nodes); !stack.empty();) {
    const auto [node, isReturn] = stack.back();
    stack.pop_back();
    if (isReturn) {
      ordered.push_back(node);
    } else if (seen.insert(node).second && (isLeftOut == nullptr || !isLeftOut(node))) {
      stack.push_back({node, true});
      push(dependenciesOf(node));
    }
  }
  return ordered;
}

}  // namespace tracecup::graph

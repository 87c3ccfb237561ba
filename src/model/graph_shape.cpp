#include "model/graph_shape.h"

#include <algorithm>
#include <unordered_set>

#include "driver/error.h"

namespace tracecup::model {
namespace {

using driver::check;

// The driver refuses to list an edge that has data unless it is given room for that too.
template <typename Query>
std::pair<Nodes, std::vector<CUgraphEdgeData>> neighbours(const Query& query, CUgraphNode node) {
  size_t count = 0;
  check(query(node, nullptr, nullptr, &count));
  Nodes nodes(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count != 0) check(query(node, nodes.data(), edges.data(), &count));
  return {std::move(nodes), std::move(edges)};
}

}  // namespace

Nodes nodesOf(CUgraph graph) {
  size_t count = 0;
  check(driver::cuGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  if (count != 0) check(driver::cuGraphGetNodes(graph, nodes.data(), &count));
  nodes.resize(count);
  return nodes;
}

Nodes flatNodesOf(CUgraph graph, void (*inspect)(CUgraphNodeType)) {
  Nodes nodes = nodesOf(graph);
  for (size_t i = 0, own = nodes.size(); i < own; ++i) {
    const CUgraphNodeType type = typeOf(nodes[i]);
    if (inspect != nullptr) inspect(type);
    if (type != CU_GRAPH_NODE_TYPE_GRAPH) continue;
    const Nodes inner = flatNodesOf(childOf(nodes[i]), inspect);
    nodes.insert(nodes.end(), inner.begin(), inner.end());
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

Nodes dependenciesOf(CUgraphNode node) {
  return neighbours(driver::cuGraphNodeGetDependencies, node).first;
}

Nodes dependentsOf(CUgraphNode node) {
  return neighbours(driver::cuGraphNodeGetDependentNodes, node).first;
}

bool hasProgrammaticDependency(CUgraphNode node) {
  const auto edges = neighbours(driver::cuGraphNodeGetDependencies, node).second;
  return std::any_of(edges.begin(), edges.end(), [](const CUgraphEdgeData& edge) {
    return edge.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  });
}

Nodes sinksOf(CUgraph graph) {
  Nodes nodes = nodesOf(graph);
  std::erase_if(nodes, [](CUgraphNode node) {
    size_t count = 0;
    check(driver::cuGraphNodeGetDependentNodes(node, nullptr, nullptr, &count));
    return count != 0;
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

}  // namespace tracecup::model

#include "graph/structure/topology.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "timing/estimation/work.h"

namespace tracecup::graph {
namespace {

uint64_t signatureOf(const Topology& graph) {
  using timing::keyOf;
  uint64_t signature = keyOf({static_cast<uint64_t>(graph.place), graph.repeats ? 1U : 0U});
  for (const Topology::Node& node : graph.nodes) {
    signature = keyOf({signature, node.type, node.dependencies.size(), node.inner.size()});
    for (const auto& [position, edge] : node.dependencies)
      signature = keyOf({signature, position, edge.type, edge.from_port});
    for (const Topology& inner : node.inner) signature = keyOf({signature, inner.signature});
  }
  return signature;
}

void readInner(Topology::Node& node, bool repeats) {
  const bool isConditional = node.type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
  for (CUgraph inner : graphsInside(node.handle, node.type)) {
    node.inner.push_back(
        readTopology(inner, isConditional ? Topology::Place::kBody : Topology::Place::kChild,
                     repeats || isConditional));
  }
  if (isConditional && node.inner.empty())
    throw std::runtime_error("it has a conditional node that is older than tracecup");
}

}  // namespace

bool Topology::Node::overlaps() const {
  return std::any_of(dependencies.begin(), dependencies.end(),
                     [](const Dependency& each) { return each.edge.from_port != 0; });
}

const Topology::Node* Topology::firstKernel(bool (*suits)(const KernelParams&)) const {
  for (const Node& node : nodes) {
    if (node.kernel() != nullptr && (suits == nullptr || suits(*node.kernel()))) return &node;
  }
  for (const Node& node : nodes) {
    for (const Topology& inner : node.inner) {
      if (const Node* found = inner.firstKernel(suits)) return found;
    }
  }
  return nullptr;
}

bool Topology::hasMemoryNodes() const {
  return std::ranges::any_of(nodes, isMemoryNode, &Node::type);
}

CUgraphNode firstRetyped(const Topology& own, const Topology& other) {
  if (own.nodes.size() != other.nodes.size()) return nullptr;
  for (size_t position = 0; position < own.nodes.size(); ++position) {
    const Topology::Node& old = own.nodes[position];
    const Topology::Node& node = other.nodes[position];
    constexpr auto kSource = &Topology::Dependency::position;
    if (!std::ranges::equal(old.dependencies, node.dependencies, {}, kSource, kSource)) break;
    if (old.type != node.type) return node.handle;
    for (size_t i = 0; i < std::min(old.inner.size(), node.inner.size()); ++i) {
      if (CUgraphNode found = firstRetyped(old.inner[i], node.inner[i])) return found;
    }
  }
  return nullptr;
}

Topology readTopology(CUgraph graph, Topology::Place place, bool repeats) {
  Topology topology{graph, place, repeats};
  const Nodes ordered = withAncestors(sinksOf(graph));
  std::unordered_map<CUgraphNode, uint32_t> positions(ordered.size());
  topology.nodes.reserve(ordered.size());
  for (CUgraphNode handle : ordered) {
    positions[handle] = topology.nodes.size();
    const CUgraphNodeType type = typeOf(handle);
    Topology::Node node{handle, type, paramsOf(handle, type)};
    if (node.kernel() != nullptr && node.kernel()->context() == nullptr)
      throw std::runtime_error("the context of one of its kernels has been destroyed");
    for (const auto& [from, edge] : edgesInto(handle)) {
      const auto earlier = positions.find(from);
      if (earlier == positions.end()) throw std::runtime_error("it has a cycle");
      node.dependencies.push_back({earlier->second, edge});
    }
    if (node.kernel() != nullptr)
      topology.highestPriority = std::min(topology.highestPriority, node.kernel()->priority);
    readInner(node, repeats);
    topology.nodes.push_back(std::move(node));
  }
  uint32_t rank = 0;
  for (CUgraphNode handle : nodesOf(graph)) {
    const auto found = positions.find(handle);
    if (found == positions.end()) throw std::runtime_error("it has a cycle");
    topology.nodes[found->second].rank = rank++;
  }
  topology.signature = signatureOf(topology);
  return topology;
}

}  // namespace tracecup::graph

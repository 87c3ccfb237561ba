#include "graph/structure/ids.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/per_process.h"
#include "driver/error.h"
#include "driver/scopes.h"
#include "graph/structure/bodies.h"
#include "graph/structure/hidden.h"
#include "graph/structure/shape.h"
#include "model/known_streams.h"

namespace tracecup::graph {
namespace {

struct Graph {
  uint32_t id = 0;
  uint32_t nodesEver = 0;
  bool isTopLevel = false;
  bool hasMemoryNodes = false;
  std::unordered_set<CUgraphNode> nodes;
};

struct Graphs {
  Graph& graphFor(GraphHandle handle) {
    Graph& graph = graphs[handle];
    if (graph.id == 0) graph.id = ++lastId;
    return graph;
  }

  void addNode(KnownNode node, std::optional<uint32_t> number = std::nullopt) {
    removeNode(node.handle);
    Graph& graph = graphFor(node.graph);
    graph.nodes.insert(node.handle);
    graph.hasMemoryNodes |= isMemoryNode(node.type);
    node.id = nodeId(graph.id, number.value_or(graph.nodesEver));
    graph.nodesEver = std::max(graph.nodesEver, static_cast<uint32_t>(node.id) + 1);
    nodes[node.handle] = node;
    // A graph can be moved into a node.
    if (const auto child = graphs.find(node.child); node.child != nullptr && child != graphs.end())
      child->second.isTopLevel = false;
  }

  void removeNode(CUgraphNode handle) {
    const auto removed = nodes.extract(handle);
    if (removed.empty()) return;
    const KnownNode& node = removed.mapped();
    if (const auto graph = graphs.find(node.graph); graph != graphs.end()) {
      graph->second.nodes.erase(handle);
    }
    if (node.child != nullptr) removeGraph(node.child);
    for (CUgraph body : forgetBodies(handle)) removeGraph(body);
  }

  void index() {
    for (const KnownNode& node : std::exchange(unindexed, {})) addNode(node);
  }

  void removeGraph(GraphHandle handle) {
    if (!unindexed.empty() && unindexed[0].graph == handle) unindexed.clear();
    forgetHiddenIn(handle);
    const auto removed = graphs.extract(handle);
    if (removed.empty()) return;
    for (CUgraphNode node : removed.mapped().nodes) removeNode(node);
  }

  std::mutex mutex;
  std::unordered_map<GraphHandle, Graph> graphs;
  std::unordered_map<CUgraphNode, KnownNode> nodes;
  // The nodes of one graph that are yet to be added. A capture is often instantiated and destroyed
  // with no node ever looked up, and indexing costs more than all else that is done for it.
  std::vector<KnownNode> unindexed;
  uint32_t lastId = 0;
};

// For a `use` that neither looks up nodes nor adds any.
template <typename Use>
auto withGraphs(Use use) {
  auto& all = perProcess<Graphs>();
  const std::lock_guard lock(all.mutex);
  return use(all);
}

template <typename Use>
auto withNodes(Use use) {
  return withGraphs([&](Graphs& all) {
    all.index();
    return use(all);
  });
}

// Whether indexing would number `nodes`, which are all of the graph's, from 0 in their order.
bool areFirstAndUnindexed(CUgraph graph, std::span<const CUgraphNode> nodes) {
  return withGraphs([&](Graphs& all) {
    return all.graphFor(graph).nodesEver == 0 &&
           std::equal(nodes.begin(), nodes.end(), all.unindexed.begin(), all.unindexed.end(),
                      [&](CUgraphNode node, const KnownNode& known) {
                        return known.handle == node && known.graph == graph;
                      });
  });
}

KnownNode describe(CUgraph graph, CUgraphNode handle) {
  KnownNode node{handle, graph};
  driver::cuGraphNodeGetType(handle, &node.type);
  if (node.type == CU_GRAPH_NODE_TYPE_GRAPH)
    driver::cuGraphChildGraphNodeGetGraph(handle, &node.child);
  return node;
}

void learnNode(CUgraph graph, CUgraphNode node, std::optional<uint32_t> number) {
  const KnownNode described = describe(graph, node);
  withNodes([&](Graphs& all) { all.addNode(described, number); });
  if (described.child != nullptr) learnNodesOf(described.child);
}

}  // namespace

void learnNewGraph(GraphHandle graph) {
  withGraphs([&](Graphs& all) {
    all.removeGraph(graph);
    all.graphFor(graph).isTopLevel = true;
  });
}

void learnNewNode(CUgraph graph, CUgraphNode node) { learnNode(graph, node, std::nullopt); }

void learnBodies(CUgraphNode node, std::span<const CUgraph> bodies) {
  withNodes([&](Graphs& /*all*/) { setBodies(node, bodies); });
}

void learnNewChild(CUgraphNode node) {
  const KnownNode known = knownNode(node);
  learnNode(known.graph, node, static_cast<uint32_t>(known.id));
}

void learnNodesOf(CUgraph graph) try {
  const driver::RelaxedCapture relaxed;
  Nodes nodes = nodesOf(graph);
  withNodes([&](Graphs& all) {
    const Graph& known = all.graphFor(graph);
    std::erase_if(nodes, [&](CUgraphNode node) { return known.nodes.contains(node); });
  });
  std::vector<KnownNode> described;
  described.reserve(nodes.size());
  std::vector<CUgraph> children;
  for (CUgraphNode node : nodes) {
    if (CUgraph child = described.emplace_back(describe(graph, node)).child)
      children.push_back(child);
  }
  withNodes([&](Graphs& all) { all.unindexed = std::move(described); });
  // That indexes the parent, which must be so to take its children with it.
  for (CUgraph child : children) learnNodesOf(child);
} catch (const driver::Error&) {
  // It is no graph, and the program's own call says so.
}

std::vector<uint32_t> numbersInCopyOf(CUgraph graph, std::span<const CUgraphNode> nodes) {
  std::vector<uint32_t> numbers(nodes.size());
  if (areFirstAndUnindexed(graph, nodes)) {
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
  const auto numberAndTellIfAllAreOwn = [&](Graphs& all) {
    const uint32_t first = all.graphFor(graph).nodesEver;
    uint32_t next = first;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const auto known = all.nodes.find(nodes[i]);
      const bool isOwn = known != all.nodes.end() && known->second.graph == graph;
      numbers[i] = isOwn ? static_cast<uint32_t>(known->second.id) : next++;
    }
    return next == first;
  };
  if (!withNodes(numberAndTellIfAllAreOwn)) {
    learnNodesOf(graph);
    withNodes(numberAndTellIfAllAreOwn);
  }
  return numbers;
}

void learnClone(CUgraph clone, CUgraph original) try {
  learnNewGraph(clone);
  const std::vector<uint32_t> numbers = numbersInCopyOf(original, nodesOf(original));
  const Nodes nodes = nodesOf(clone);
  for (size_t i = 0; i < nodes.size(); ++i) learnNode(clone, nodes[i], numbers.at(i));
} catch (const driver::Error&) {
  // Its nodes are then learned on first sight.
}

void learnReportedGraph(CUgraph copy, uint32_t id, std::span<const CUgraphNode> nodes,
                        std::span<const uint32_t> numbers, std::span<const CUgraphNodeType> types) {
  withNodes([&](Graphs& all) {
    all.removeGraph(copy);
    all.graphs[copy].id = id;
    for (size_t i = 0; i < nodes.size(); ++i)
      all.addNode({.handle = nodes[i], .graph = copy, .type = types[i]}, numbers[i]);
  });
}

void forgetGraph(GraphHandle graph) {
  withGraphs([&](Graphs& all) { all.removeGraph(graph); });
}

void forgetNode(CUgraphNode node) {
  withNodes([&](Graphs& all) { all.removeNode(node); });
}

uint32_t graphIdOf(GraphHandle graph) {
  return withGraphs([&](Graphs& all) { return all.graphFor(graph).id; });
}

KnownNode knownNode(CUgraphNode node) {
  if (!isKnownNode(node)) {
    for (const model::KnownStream& stream : model::knownStreamsOf(nullptr)) {
      if (stream.capture != nullptr) learnNodesOf(stream.capture);
    }
  }
  return withNodes([&](Graphs& all) {
    // The driver does not tell a node's graph. Those of unknown graphs share the null one.
    if (!all.nodes.contains(node)) all.addNode({node});
    return all.nodes[node];
  });
}

bool isTopLevel(CUgraph graph) {
  return withGraphs([&](Graphs& all) {
    const auto known = all.graphs.find(graph);
    return known != all.graphs.end() && known->second.isTopLevel;
  });
}

bool isKnownNode(CUgraphNode node) {
  return withNodes([&](Graphs& all) { return all.nodes.contains(node); });
}

bool isBesideMemoryNodes(CUgraphNode node) {
  return withNodes([&](Graphs& all) {
    const auto known = all.nodes.find(node);
    return known != all.nodes.end() && all.graphFor(known->second.graph).hasMemoryNodes;
  });
}

std::vector<KnownNode> knownNodesOf(GraphHandle graph) {
  std::vector<KnownNode> nodes;
  withNodes([&](Graphs& all) {
    for (CUgraphNode node : all.graphFor(graph).nodes) nodes.push_back(all.nodes[node]);
  });
  std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  return nodes;
}

}  // namespace tracecup::graph

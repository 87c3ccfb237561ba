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
#include "graph/structure/node_stacks.h"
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
  // `id` is the driver's, or 0.
  Graph& graphFor(GraphHandle handle, uint32_t id = 0) {
    Graph& graph = graphs[handle];
    if (graph.id == 0) graph.id = id != 0 ? id : ++lastId;
    return graph;
  }

  void addNode(KnownNode node, std::optional<uint32_t> number = std::nullopt) {
    removeNode(node.handle);
    Graph& graph = graphFor(node.graph);
    graph.nodes.insert(node.handle);
    graph.hasMemoryNodes |= isMemoryNode(node.type);
    if (node.id == 0) node.id = nodeId(graph.id, number.value_or(graph.nodesEver));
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
    shareNodeStacks(removed.mapped().id);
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
                        const auto place = static_cast<uint32_t>(&known - all.unindexed.data());
                        return known.handle == node && known.graph == graph &&
                               (known.id == 0 || static_cast<uint32_t>(known.id) == place);
                      });
  });
}

// These give 0 if the driver is too old to tell.
uint32_t driversIdOf(CUgraph graph) {
  unsigned id = 0;
  return graph != nullptr && driver::cuGraphGetId(graph, &id) == CUDA_SUCCESS ? id : 0;
}

uint32_t driversIdOf(CUgraphExec executable) {
  unsigned id = 0;
  return driver::cuGraphExecGetId(executable, &id) == CUDA_SUCCESS ? id : 0;
}

uint64_t driversIdOf(CUgraphNode node) {
  unsigned long long id = 0;
  return driver::cuGraphNodeGetToolsId(node, &id) == CUDA_SUCCESS ? id : 0;
}

// The driver is not asked about a known one, which may be of the other type, or have gone.
template <typename Handle>
uint32_t learnIdOf(Handle handle) {
  const uint32_t known = withGraphs([&](Graphs& all) {
    const auto found = all.graphs.find(handle);
    return found != all.graphs.end() ? found->second.id : 0;
  });
  if (known != 0) return known;
  const uint32_t id = driversIdOf(handle);
  return withGraphs([&](Graphs& all) { return all.graphFor(handle, id).id; });
}

template <typename Handle>
void learnNew(Handle handle) {
  const uint32_t id = driversIdOf(handle);
  withGraphs([&](Graphs& all) {
    all.removeGraph(handle);
    all.graphFor(handle, id).isTopLevel = true;
  });
}

KnownNode describe(CUgraph graph, CUgraphNode handle) {
  KnownNode node{handle, graph, driversIdOf(handle)};
  driver::cuGraphNodeGetType(handle, &node.type);
  if (node.type == CU_GRAPH_NODE_TYPE_GRAPH)
    driver::cuGraphChildGraphNodeGetGraph(handle, &node.child);
  return node;
}

void learnNode(CUgraph graph, CUgraphNode node, std::optional<uint32_t> number) {
  learnIdOf(graph);
  const KnownNode described = describe(graph, node);
  withNodes([&](Graphs& all) { all.addNode(described, number); });
  if (described.child != nullptr) learnNodesOf(described.child);
}

}  // namespace

void learnNewGraph(CUgraph graph) { learnNew(graph); }

void learnNewGraph(CUgraphExec executable) { learnNew(executable); }

void learnNewNode(CUgraph graph, CUgraphNode node, uint32_t stack) {
  learnNode(graph, node, std::nullopt);
  if (stack != 0) noteStackOfNode(knownNode(node).id, stack);
}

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
  learnIdOf(graph);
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
  learnIdOf(graph);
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
  copyNodeStacks(learnIdOf(original), learnIdOf(clone));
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

uint32_t graphIdOf(CUgraph graph) { return learnIdOf(graph); }

uint32_t graphIdOf(CUgraphExec executable) { return learnIdOf(executable); }

KnownNode knownNode(CUgraphNode node) {
  uint64_t id = 0;
  if (!isKnownNode(node)) {
    for (const model::KnownStream& stream : model::knownStreamsOf(nullptr)) {
      if (stream.capture != nullptr) learnNodesOf(stream.capture);
    }
    id = driversIdOf(node);
  }
  return withNodes([&](Graphs& all) {
    // Nodes of unknown graphs share the null one.
    if (!all.nodes.contains(node)) all.addNode({.handle = node, .id = id});
    return all.nodes[node];
  });
}

std::vector<uint64_t> idsOf(const Nodes& nodes, const Nodes& all, uint32_t graphId) {
  std::vector<uint64_t> ids(nodes.size());
  if (nodes.empty() || driversIdOf(nodes[0]) != 0) {
    std::ranges::transform(nodes, ids.begin(), [](CUgraphNode node) { return driversIdOf(node); });
    return ids;
  }
  std::unordered_map<CUgraphNode, uint32_t> places;
  if (nodes != all) {
    for (uint32_t i = 0; i < all.size(); ++i) places[all[i]] = i;
  }
  withGraphs([&](Graphs& known) {
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      // One that is not indexed is numbered by its place.
      const auto found = known.nodes.find(nodes[i]);
      ids[i] = found != known.nodes.end() ? found->second.id
                                          : nodeId(graphId, places.empty() ? i : places[nodes[i]]);
    }
  });
  return ids;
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

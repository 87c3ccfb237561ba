#include "model/graph.h"

#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/per_process.h"
#include "driver/scopes.h"
#include "model/known_streams.h"

namespace tracecup::model {
namespace {

struct Graph {
  uint32_t id = 0;
  uint32_t nodesEver = 0;
  std::unordered_set<CUgraphNode> nodes;
};

struct Node {
  GraphHandle graph = nullptr;
  uint64_t id = 0;
  CUgraph child = nullptr;
};

struct Graphs {
  Graph& graphFor(GraphHandle handle) {
    Graph& graph = graphs[handle];
    if (graph.id == 0) graph.id = ++lastId;
    return graph;
  }

  void addNode(GraphHandle handle, CUgraphNode node) {
    removeNode(node);
    Graph& graph = graphFor(handle);
    graph.nodes.insert(node);
    nodes[node] = {handle, uint64_t{graph.id} << 32U | graph.nodesEver++};
  }

  void removeNode(CUgraphNode handle) {
    const auto removed = nodes.extract(handle);
    if (removed.empty()) return;
    const Node& node = removed.mapped();
    if (const auto graph = graphs.find(node.graph); graph != graphs.end()) {
      graph->second.nodes.erase(handle);
    }
    if (node.child != nullptr) removeGraph(node.child);
  }

  void removeGraph(GraphHandle handle) {
    const auto removed = graphs.extract(handle);
    if (removed.empty()) return;
    for (CUgraphNode node : removed.mapped().nodes) removeNode(node);
  }

  std::mutex mutex;
  std::unordered_map<GraphHandle, Graph> graphs;
  std::unordered_map<CUgraphNode, Node> nodes;
  uint32_t lastId = 0;
};

template <typename Use>
auto withGraphs(Use use) {
  auto& all = perProcess<Graphs>();
  const std::lock_guard lock(all.mutex);
  return use(all);
}

std::optional<uint64_t> findNodeId(CUgraphNode node) {
  return withGraphs([&](Graphs& all) {
    const auto known = all.nodes.find(node);
    return known != all.nodes.end() ? std::optional(known->second.id) : std::nullopt;
  });
}

}  // namespace

void learnNewGraph(GraphHandle graph) {
  withGraphs([&](Graphs& all) {
    all.removeGraph(graph);
    all.graphFor(graph);
  });
}

void learnChildGraph(CUgraphNode owner, CUgraph child) {
  withGraphs([&](Graphs& all) {
    if (const auto known = all.nodes.find(owner); known != all.nodes.end()) {
      known->second.child = child;
    }
  });
  learnNodesOf(child);
}

void learnNewNode(CUgraph graph, CUgraphNode node) {
  withGraphs([&](Graphs& all) { all.addNode(graph, node); });
}

void learnNodesOf(CUgraph graph) {
  const driver::RelaxedCapture relaxed;
  size_t count = 0;
  if (driver::cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  if (driver::cuGraphGetNodes(graph, nodes.data(), &count) != CUDA_SUCCESS) return;
  nodes.resize(count);
  withGraphs([&](Graphs& all) {
    for (CUgraphNode node : nodes) {
      if (!all.graphFor(graph).nodes.contains(node)) all.addNode(graph, node);
    }
  });
}

void forgetGraph(GraphHandle graph) {
  withGraphs([&](Graphs& all) { all.removeGraph(graph); });
}

void forgetNode(CUgraphNode node) {
  withGraphs([&](Graphs& all) { all.removeNode(node); });
}

uint32_t graphIdOf(GraphHandle graph) {
  return withGraphs([&](Graphs& all) { return all.graphFor(graph).id; });
}

uint64_t nodeIdOf(CUgraphNode node) {
  if (const auto id = findNodeId(node)) return *id;
  for (const KnownStream& stream : knownStreamsOf(nullptr)) {
    if (stream.capture != nullptr) learnNodesOf(stream.capture);
  }
  return withGraphs([&](Graphs& all) {
    // The driver does not tell a node's graph. Those of unknown graphs share the null one.
    if (!all.nodes.contains(node)) all.addNode(nullptr, node);
    return all.nodes[node].id;
  });
}

}  // namespace tracecup::model

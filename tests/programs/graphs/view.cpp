#include "programs/graphs/view.h"

#include <fstream>
#include <set>

#include "programs/graphs/session.h"

namespace tracecup::graphs {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;
// Fills one array of nodes, or two for edges, and perhaps the edges' data.
using Query =
    std::function<cudaError_t(cudaGraphNode_t*, cudaGraphNode_t*, cudaGraphEdgeData*, size_t*)>;

constexpr size_t kSpare = 3;
constexpr unsigned char kUntouchedPort = 9;

cudaGraphNode_t untouched() {
  static char place = 0;
  return reinterpret_cast<cudaGraphNode_t>(&place);
}

Nodes nodesOf(cudaGraph_t graph) {
  size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  if (count != 0) check(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

cudaGraphNodeType typeOf(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type));
  return type;
}

class Viewer {
 public:
  explicit Viewer(const Nodes& nodes) : names_{{nullptr, "null"}, {untouched(), "-"}} {
    for (size_t i = 0; i < nodes.size(); ++i)
      names_[nodes[i]] = std::to_string(i) + "t" + std::to_string(typeOf(nodes[i]));
  }

  // With no array, and with ones that are empty, short, exact and long.
  void ask(const std::string& label, const Query& query) const {
    size_t count = 0;
    const cudaError_t result = query(nullptr, nullptr, nullptr, &count);
    std::string answers = std::to_string(result) + " counts " + std::to_string(count);
    for (const size_t room : std::set<size_t>{0, 1, count / 2, count, count + 2})
      for (const bool withData : {false, true}) answers += answer(query, room, withData);
    cudaGetLastError();
    note(label, answers);
  }

 private:
  std::string nameOf(cudaGraphNode_t node) const {
    return names_.contains(node) ? names_.at(node) : "STRANGER";
  }

  // The arrays are longer than the call is told, so that an overrun shows.
  std::string answer(const Query& query, size_t room, bool withData) const {
    Nodes from(room + kSpare, untouched());
    Nodes to = from;
    std::vector<cudaGraphEdgeData> data(from.size(), {kUntouchedPort});
    size_t count = room;
    const cudaError_t result =
        query(from.data(), to.data(), withData ? data.data() : nullptr, &count);
    std::string text = " | room " + std::to_string(room) + ": " + std::to_string(result) +
                       " count " + std::to_string(count);
    for (size_t i = 0; i < from.size(); ++i) {
      text += " " + nameOf(from[i]);
      if (to[i] != untouched()) text += ">" + nameOf(to[i]);
      if (data[i].from_port != kUntouchedPort) text += "/" + std::to_string(data[i].from_port);
    }
    return text;
  }

  std::map<cudaGraphNode_t, std::string> names_;
};

// The file has addresses and ids, so only its nodes and edges are counted.
void noteDrawing(const std::string& label, cudaGraph_t graph) {
  constexpr const char* kPath = "graph.dot";
  if (!note(label + " drawn", cudaGraphDebugDotPrint(graph, kPath, 0))) return;
  size_t nodes = 0;
  size_t edges = 0;
  std::ifstream file(kPath);
  for (std::string line; std::getline(file, line);) {
    if (line.find("->") != std::string::npos) {
      ++edges;
    } else if (line.find("shape=") != std::string::npos) {
      ++nodes;
    }
  }
  note(label + " drawing", std::to_string(nodes) + " nodes, " + std::to_string(edges) + " edges");
}

}  // namespace

void noteView(const std::string& label, cudaGraph_t graph) {
  const Nodes nodes = nodesOf(graph);
  const Viewer viewer(nodes);
  note(label + " size", std::to_string(nodes.size()));
  noteDrawing(label, graph);
  viewer.ask(label + " nodes", [&](auto* found, auto*, auto*, size_t* count) {
    return cudaGraphGetNodes(graph, found, count);
  });
  viewer.ask(label + " roots", [&](auto* found, auto*, auto*, size_t* count) {
    return cudaGraphGetRootNodes(graph, found, count);
  });
  viewer.ask(label + " edges", [&](auto* from, auto* to, auto* data, size_t* count) {
    return cudaGraphGetEdges(graph, from, to, data, count);
  });
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::string place = label + "." + std::to_string(i);
    viewer.ask(place + " dependencies", [&](auto* found, auto*, auto* data, size_t* count) {
      return cudaGraphNodeGetDependencies(nodes[i], found, data, count);
    });
    viewer.ask(place + " dependents", [&](auto* found, auto*, auto* data, size_t* count) {
      return cudaGraphNodeGetDependentNodes(nodes[i], found, data, count);
    });
    if (typeOf(nodes[i]) != cudaGraphNodeTypeGraph) continue;
    cudaGraph_t child = nullptr;
    check(cudaGraphChildGraphNodeGetGraph(nodes[i], &child));
    noteView(place, child);
  }
}

}  // namespace tracecup::graphs

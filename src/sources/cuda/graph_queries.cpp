// Calls that ask what a graph holds. Their answers leave out the stamps that tracecup has added.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "driver/error.h"
#include "graph/structure/dot_file.h"
#include "graph/structure/hidden.h"
#include "graph/structure/ids.h"
#include "graph/structure/shape.h"
#include "sources/cuda/handlers.h"

namespace tracecup::cuda {
namespace {

using graph::Nodes;

struct Edges {
  Nodes from;
  Nodes to;
  std::vector<CUgraphEdgeData> data;
};

template <typename Params>
CUgraphEdgeData* edgeDataOf(const Params& params) {
  if constexpr (requires { params.edgeData; }) return params.edgeData;
  return nullptr;
}

// The program's own call comes first, to refuse what it would refuse. `list` then gives the answer.
template <typename List>
void answer(ApiCall& call, size_t* count, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
            const List& list) {
  if (count == nullptr || !graph::anyNodeIsHidden()) return;
  const size_t room = *count;
  // The driver clears the nodes that it does not fill in, and only a whole graph's spare data.
  const std::vector<CUgraphEdgeData> given(data, data != nullptr ? data + room : data);
  if (!call.proceed()) return;
  if (to == nullptr) std::copy(given.begin(), given.end(), data);
  if (to != nullptr && data != nullptr) std::fill_n(data, room, CUgraphEdgeData{});
  Edges edges;
  try {
    list(edges);
  } catch (const driver::Error& error) {
    return call.fail(error.result());
  }
  *count = from != nullptr ? std::min(room, edges.from.size()) : edges.from.size();
  if (from == nullptr) return;
  std::fill(std::copy_n(edges.from.begin(), *count, from), from + room, nullptr);
  if (to != nullptr) std::fill(std::copy_n(edges.to.begin(), *count, to), to + room, nullptr);
  if (data != nullptr) std::copy_n(edges.data.begin(), *count, data);
}

void listRoots(CUgraph graph, Edges& edges) {
  edges.from = graph::nodesOf(graph);
  std::erase_if(edges.from, [](CUgraphNode node) { return !graph::edgesInto(node).empty(); });
  // The driver lists the newest first.
  std::reverse(edges.from.begin(), edges.from.end());
}

void listEdges(CUgraph graph, Edges& visible) {
  size_t count = 0;
  driver::check(driver::cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  if (count == 0) return;
  Edges all{Nodes(count), Nodes(count), std::vector<CUgraphEdgeData>(count)};
  driver::check(
      driver::cuGraphGetEdges(graph, all.from.data(), all.to.data(), all.data.data(), &count));
  for (size_t i = 0; i < count; ++i) {
    if (graph::isHidden(all.from[i]) || graph::isHidden(all.to[i])) continue;
    visible.from.push_back(all.from[i]);
    visible.to.push_back(all.to[i]);
    visible.data.push_back(all.data[i]);
  }
}

void listNeighbours(const std::vector<graph::Neighbour>& neighbours, Edges& edges) {
  for (const auto& [node, data] : neighbours) {
    edges.from.push_back(node);
    edges.data.push_back(data);
  }
}

void printDot(ApiCall& call, const cuGraphDebugDotPrint_params& params) {
  if (!graph::anyNodeIsHidden() || params.path == nullptr) return;
  const std::optional<std::string> text = graph::dotWithoutStamps(params.hGraph, params.flags);
  // Otherwise the driver says what is wrong.
  FILE* file = text ? std::fopen(params.path, "we") : nullptr;
  if (file == nullptr) return;
  const bool isWritten = std::fwrite(text->data(), 1, text->size(), file) == text->size();
  std::fclose(file) == 0 && isWritten ? call.succeed() : call.fail(CUDA_ERROR_OPERATING_SYSTEM);
}

}  // namespace

void addGraphQueryHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuGraphGetNodes_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (p.hGraph != nullptr && p.nodes != nullptr) graph::learnNodesOf(p.hGraph);
    answer(call, p.numNodes, p.nodes, nullptr, nullptr,
           [&](Edges& edges) { edges.from = graph::nodesOf(p.hGraph); });
  });
  handlers.add<cuGraphGetRootNodes_params>(kAlways, [](ApiCall& call, const auto& p) {
    answer(call, p.numRootNodes, p.rootNodes, nullptr, nullptr,
           [&](Edges& edges) { listRoots(p.hGraph, edges); });
  });
  handlers.add<cuGraphGetEdges_params, cuGraphGetEdges_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        answer(call, p.numEdges, p.from, p.to, edgeDataOf(p),
               [&](Edges& edges) { listEdges(p.hGraph, edges); });
      });
  handlers.add<cuGraphNodeGetDependencies_params, cuGraphNodeGetDependencies_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        answer(call, p.numDependencies, p.dependencies, nullptr, edgeDataOf(p),
               [&](Edges& edges) { listNeighbours(graph::edgesInto(p.hNode), edges); });
      });
  handlers.add<cuGraphNodeGetDependentNodes_params, cuGraphNodeGetDependentNodes_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        answer(call, p.numDependentNodes, p.dependentNodes, nullptr, edgeDataOf(p),
               [&](Edges& edges) { listNeighbours(graph::edgesOutOf(p.hNode), edges); });
      });
  // Callbacks show a graph of ours for each executable, which must have the executable's ids.
  handlers.add<cuGraphGetId_params>(kAnythingIsTraced, [](ApiCall& call, const auto& p) {
    if (call.proceed()) *p.graphId = graph::graphIdOf(p.hGraph);
  });
  handlers.add<cuGraphNodeGetToolsId_params>(kAnythingIsTraced, [](ApiCall& call, const auto& p) {
    if (call.proceed() && graph::isKnownNode(p.hNode))
      *p.toolsNodeId = graph::knownNode(p.hNode).id;
  });
  handlers.add<cuGraphNodeGetLocalId_params>(kAnythingIsTraced, [](ApiCall& call, const auto& p) {
    if (call.proceed() && graph::isKnownNode(p.hNode))
      *p.nodeId = static_cast<uint32_t>(graph::knownNode(p.hNode).id);
  });
  handlers.add<cuGraphDebugDotPrint_params>(
      kAlways, [](ApiCall& call, const auto& p) { printDot(call, p); });
}

}  // namespace tracecup::cuda

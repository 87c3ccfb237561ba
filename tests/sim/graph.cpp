// Building graphs, and asking about them.
#include <algorithm>

#include "sim.h"

namespace sim {
namespace {

using Nodes = std::vector<CUgraphNode>;

CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
             const std::function<CUgraphNode_st()>& make, const char* name = __builtin_FUNCTION()) {
  return answer(
      node,
      [&] {
        return addNode(graph, make(), {after, count});
      },
      name);
}

size_t list(const Nodes& all, CUgraphNode* nodes, size_t room) {
  if (nodes == nullptr) return all.size();
  std::copy_n(all.begin(), std::min(room, all.size()), nodes);
  return std::min(room, all.size());
}

CUgraph_st& graphOf(CUgraphNode node) {
  require(node != nullptr);
  return state().graphs[node->graph];
}

void removeEdge(CUgraphNode from, CUgraphNode to) {
  std::erase_if(to->after, [&](const auto& edge) { return edge.from == from; });
}

// The real driver cannot clone these.
void requireCloneable(const CUgraph_st& graph) {
  for (const auto& node : graph.nodes) {
    require(node->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC, CUDA_ERROR_NOT_SUPPORTED);
    // It may crash on a kernel that has been unloaded.
    if (node->kernel.func != nullptr) state().functions[node->kernel.func];
  }
}

}  // namespace

CUgraphNode addNode(CUgraph graph, CUgraphNode_st node, std::span<const CUgraphNode> after) {
  node.graph = graph;
  for (CUgraphNode from : after) node.after.push_back({from});
  auto& nodes = state().graphs[graph].nodes;
  return nodes.emplace_back(std::make_shared<CUgraphNode_st>(std::move(node))).get();
}

CUgraphNode_st nodeFor(const CUgraphNodeParams& params) {
  const auto& k = params.kernel;
  const auto& m = params.memset;
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernelNode({k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY,
                         k.blockDimZ, k.sharedMemBytes, k.kernelParams, k.extra, k.kern, k.ctx});
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copyNode(params.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return fillNode({m.dst, m.pitch, m.value, m.elementSize, m.width, m.height});
    case CU_GRAPH_NODE_TYPE_HOST:
      return hostNode(params.host.fn, params.host.userData);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return recordNode(params.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return {params.type, takeNoTime, cloneGraph(params.graph.graph)};
    default:
      return {params.type, takeNoTime};
  }
}

void assign(CUgraphNode_st& node, const CUgraphNode_st& work) {
  require(node.type == work.type);
  if (node.child != nullptr) destroyGraph(node.child);
  std::tie(node.run, node.child, node.kernel, node.copy, node.fill, node.traits) =
      std::tie(work.run, work.child, work.kernel, work.copy, work.fill, work.traits);
}

CUgraph cloneGraph(CUgraph original) {
  const auto& nodes = state().graphs[original].nodes;
  CUgraph clone = state().graphs.add({});
  std::map<CUgraphNode, CUgraphNode> copies;
  for (const auto& node : nodes) {
    CUgraphNode copy = copies[node.get()] = addNode(clone, *node, {});
    copy->origin = node.get();
    if (copy->child != nullptr) copy->child = cloneGraph(copy->child);
  }
  for (const auto& node : clone->nodes) {
    for (auto& edge : node->after) edge.from = copies.at(edge.from);
  }
  return clone;
}

void destroyGraph(CUgraph graph) {
  for (const auto& node : state().graphs[graph].nodes) {
    if (node->child != nullptr) destroyGraph(node->child);
  }
  state().graphs.remove(graph);
}

}  // namespace sim

using namespace sim;

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return answer(graph, [] { return state().graphs.add({}); });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return answer(copy, [&] {
    requireCloneable(state().graphs[original]);
    return cloneGraph(original);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { destroyGraph(graph); });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        const CUgraphEdgeData* /*edges*/, size_t count, CUgraphNodeParams* params) {
  return add(node, graph, after, count, [&] { return nodeFor(*params); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* params) {
  return add(node, graph, after, count, [&] {
    require(params != nullptr);
    return kernelNode(*params);
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* params, CUcontext /*context*/) {
  return add(node, graph, after, count, [&] { return copyNode(*params); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* params,
                              CUcontext /*context*/) {
  return add(node, graph, after, count, [&] { return fillNode(*params); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   size_t count, CUevent event) {
  return add(node, graph, after, count, [&] { return recordNode(event); });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return add(node, graph, after, count, [] { return nodeFor({CU_GRAPH_NODE_TYPE_EMPTY}); });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return add(node, graph, after, count,
             [&] { return nodeFor({.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph{child}}); });
}

CUresult cuGraphAddDependencies(CUgraph /*graph*/, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* edges, size_t count) {
  return call([&] {
    for (size_t i = 0; i < count; ++i) {
      const bool isProgrammatic = edges != nullptr && edges[i].type != 0;
      require(&graphOf(from[i]) == &graphOf(to[i]));
      require(!isProgrammatic || from[i]->type == CU_GRAPH_NODE_TYPE_KERNEL);
      to[i]->after.push_back({from[i], isProgrammatic});
    }
  });
}

CUresult cuGraphRemoveDependencies(CUgraph /*graph*/, const CUgraphNode* from,
                                   const CUgraphNode* to, const CUgraphEdgeData* /*edges*/,
                                   size_t count) {
  return call([&] {
    for (size_t i = 0; i < count; ++i) removeEdge(from[i], to[i]);
  });
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return call([&] {
    auto& nodes = graphOf(node).nodes;
    for (const auto& other : nodes) removeEdge(node, other.get());
    if (node->child != nullptr) destroyGraph(node->child);
    std::erase_if(nodes, [&](const auto& each) { return each.get() == node; });
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* params) {
  return call([&] { assign(*node, nodeFor(*params)); });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* params) {
  return call([&] { assign(*node, kernelNode(*params)); });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return answer(count, [&] {
    Nodes all;
    for (const auto& node : state().graphs[graph].nodes) all.push_back(node.get());
    return list(all, nodes, *count);
  });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return answer(count, [&] {
    Nodes roots;
    for (const auto& node : state().graphs[graph].nodes) {
      if (node->after.empty()) roots.push_back(node.get());
    }
    return list(roots, nodes, *count);
  });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                    size_t* count) {
  return answer(count, [&] {
    Nodes all;
    for (const auto& edge : node->after) {
      require(!edge.isProgrammatic || nodes == nullptr || edges != nullptr, CUDA_ERROR_LOSSY_QUERY);
      all.push_back(edge.from);
    }
    return list(all, nodes, *count);
  });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes,
                                      CUgraphEdgeData* /*edges*/, size_t* count) {
  return answer(count, [&] {
    Nodes all;
    for (const auto& other : graphOf(node).nodes) {
      for (const auto& edge : other->after) {
        if (edge.from == node) all.push_back(other.get());
      }
    }
    return list(all, nodes, *count);
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return answer(type, [&] { return node->type; });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return answer(child, [&] { return node->child; });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  return answer(params, [&] { return node->kernel; });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* params) {
  return answer(params, [&] { return node->copy; });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  return answer(params, [&] { return node->fill; });
}

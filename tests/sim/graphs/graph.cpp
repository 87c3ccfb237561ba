// Building graphs.
#include <cupti.h>

#include <algorithm>

#include "sim.h"

namespace sim {
namespace {

CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
             const std::function<CUgraphNode_st()>& make, const char* name = __builtin_FUNCTION()) {
  return answer(
      node,
      [&] {
        return addNode(graph, make(), {after, count});
      },
      name);
}

CUgraph_st& graphOf(CUgraphNode node) {
  require(node != nullptr);
  return state().graphs[node->graph];
}

void removeEdge(CUgraphNode from, CUgraphNode to) {
  std::erase_if(to->after, [&](const auto& edge) { return edge.from == from; });
}

void requireRemovals(const CUgraph_st& graph) {
  for (const auto& node : graph.nodes)
    require(node->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC, CUDA_ERROR_NOT_SUPPORTED);
}

// The real driver may crash on a kernel that has been unloaded.
void requireKernels(const CUgraph_st& graph) {
  for (const auto& node : graph.nodes) {
    if (node->kernel.func != nullptr) state().functions[node->kernel.func];
  }
}

CUgraph cloneForProgram(CUgraph original) {
  require(isClonable(state().graphs[original]), CUDA_ERROR_NOT_SUPPORTED);
  return cloneGraph(original);
}

}  // namespace

bool isClonable(const CUgraph_st& graph) {
  return std::none_of(graph.nodes.begin(), graph.nodes.end(), [](const auto& node) {
    return node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || node->condition != nullptr ||
           node->attributes.contains(kDeviceUpdatable);
  });
}

std::vector<CUgraph> graphsInside(const CUgraphNode_st& node) {
  return node.child != nullptr ? std::vector{node.child} : node.bodies;
}

CUgraphNode addNode(CUgraph graph, CUgraphNode_st node, std::span<const CUgraphNode> after) {
  node.graph = graph;
  node.number = state().graphs[graph].nodesEver++;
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
      return {params.type, takeNoTime, cloneForProgram(params.graph.graph)};
#if TRACECUP_HAS_NEWEST_CUPTI
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
      return batchNode(params);
#endif
    default:
      return {params.type, takeNoTime};
  }
}

void assign(CUgraphNode_st& node, const CUgraphNode_st& work) {
  require(node.type == work.type);
  if (node.child != nullptr) destroyGraph(node.child);
  std::tie(node.run, node.child, node.kernel, node.copy, node.fill, node.traits) =
      std::tie(work.run, work.child, work.kernel, work.copy, work.fill, work.traits);
  node.batchAddresses = work.batchAddresses;
  node.batchSizes = work.batchSizes;
}

CUgraph cloneGraph(CUgraph original) {
  const auto& nodes = state().graphs[original].nodes;
  requireKernels(state().graphs[original]);
  CUgraph clone = state().graphs.add({});
  std::map<CUgraphNode, CUgraphNode> copies;
  for (const auto& node : nodes) {
    CUgraphNode copy = copies[node.get()] = addNode(clone, *node, {});
    copy->origin = node.get();
    copy->number = node->number;
    if (copy->child != nullptr) copy->child = cloneGraph(copy->child);
    for (CUgraph& body : copy->bodies) body = cloneGraph(body);
  }
  for (const auto& node : clone->nodes) {
    for (auto& edge : node->after) edge.from = copies.at(edge.from);
  }
  return clone;
}

void destroyGraph(CUgraph graph) {
  for (const auto& node : state().graphs[graph].nodes) {
    for (CUgraph inner : graphsInside(*node)) destroyGraph(inner);
  }
  for (auto& [handle, executable] : state().executables.all) {
    if (executable->source == graph) executable->source = nullptr;
  }
  state().graphs.remove(graph);
}

}  // namespace sim

using namespace sim;

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return answer(graph, [] { return state().graphs.add({}); });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return answer(copy, [&] { return cloneForProgram(original); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { destroyGraph(graph); });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        const CUgraphEdgeData* /*edges*/, size_t count, CUgraphNodeParams* params) {
  const CUresult result = add(node, graph, after, count, [&] { return nodeFor(*params); });
#if TRACECUP_HAS(CUgraphEdgeData)
  if (result != CUDA_SUCCESS || params->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return result;
  const std::lock_guard lock(state().mutex);
  auto& given = params->conditional;
  (*node)->condition = reinterpret_cast<Condition*>(given.handle);
  (*node)->conditional = static_cast<Conditional>(given.type);
  while ((*node)->bodies.size() < given.size) (*node)->bodies.push_back(state().graphs.add({}));
  given.phGraph_out = (*node)->bodies.data();
#endif
  return result;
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
      // As on the real driver, the first one's data counts for all.
      const CUgraphEdgeData data = edges != nullptr ? edges[0] : CUgraphEdgeData{};
      require(&graphOf(from[i]) == &graphOf(to[i]));
      require(data.type == 0 || (from[i]->type == CU_GRAPH_NODE_TYPE_KERNEL &&
                                 to[i]->type == CU_GRAPH_NODE_TYPE_KERNEL));
      for (const auto& edge : to[i]->after) require(edge.from != from[i]);
      to[i]->after.push_back({from[i], data});
    }
  });
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* /*edges*/, size_t count) {
  return call([&] {
    requireRemovals(state().graphs[graph]);
    for (size_t i = 0; i < count; ++i) removeEdge(from[i], to[i]);
  });
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return call([&] {
    requireRemovals(graphOf(node));
    auto& nodes = graphOf(node).nodes;
    for (const auto& other : nodes) removeEdge(node, other.get());
    for (CUgraph inner : graphsInside(*node)) destroyGraph(inner);
    std::erase_if(nodes, [&](const auto& each) { return each.get() == node; });
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* params) {
  return call([&] { assign(*node, nodeFor(*params)); });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* params) {
  return call([&] { assign(*node, kernelNode(*params)); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return call([&] { node->attributes[id] = *value; });
}

#if TRACECUP_HAS(CUgraphEdgeData)
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph /*graph*/,
                                        CUcontext /*context*/, unsigned initial,
                                        unsigned /*flags*/) {
  return answer(handle, [&] {
    return reinterpret_cast<uint64_t>(&state().conditions.emplace_back(Condition{initial}));
  });
}
#endif

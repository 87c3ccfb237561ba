// A graph's nodes run one after another, in the order in which they were added.
#include "sim.h"

using namespace sim;

namespace {

CUgraphNode addNode(CUgraph graph, const CUgraphNode_st& node) {
  return state().graphs[graph].nodes.emplace_back(std::make_shared<CUgraphNode_st>(node)).get();
}

CUgraph clone(CUgraph original) {
  CUgraph copy = state().graphs.add({});
  for (const auto& node : state().graphs[original].nodes) addNode(copy, *node);
  return copy;
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return answer(graph, [] { return state().graphs.add({}); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { state().graphs.remove(graph); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*dependencies*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return answer(node,
                [&] { return addNode(graph, kernelNode(kernel->func, kernel->kernelParams)); });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*dependencies*/,
                             size_t /*count*/) {
  return answer(node, [&] { return addNode(graph, {CU_GRAPH_NODE_TYPE_EMPTY, takeNoTime}); });
}

// The child is kept, but does not run.
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph,
                                  const CUgraphNode* /*dependencies*/, size_t /*count*/,
                                  CUgraph child) {
  return answer(node, [&] {
    return addNode(graph, {CU_GRAPH_NODE_TYPE_GRAPH, takeNoTime, clone(child)});
  });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return answer(child, [&] { return node->child; });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return answer(copy, [&] { return clone(original); });
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return call([&] {
    for (const auto& [handle, graph] : state().graphs.all) {
      std::erase_if(graph->nodes, [&](const auto& each) { return each.get() == node; });
    }
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return answer(count, [&] {
    const auto& all = state().graphs[graph].nodes;
    if (nodes == nullptr) return all.size();
    const size_t given = std::min(*count, all.size());
    for (size_t i = 0; i < given; ++i) nodes[i] = all[i].get();
    return given;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return answer(executable, [&] { return state().executables.add({state().graphs[graph]}); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call([&] { state().executables.remove(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call([&] {
    const auto run = [nodes = state().executables[executable].nodes](int64_t time) {
      for (const auto& node : nodes) time = node->run(time) + kDispatch;
      return time;
    };
    submit(stream, {CU_GRAPH_NODE_TYPE_GRAPH, run});
  });
}

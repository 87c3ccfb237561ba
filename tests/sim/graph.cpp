// A graph's nodes run one after another, in the order in which they were added.
#include "sim.h"

using namespace sim;

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return answer(graph, [] { return state().graphs.add({}); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { state().graphs.remove(graph); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*dependencies*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return answer(node, [&] {
    auto added = std::make_shared<CUgraphNode_st>(kernelNode(kernel->func, kernel->kernelParams));
    return state().graphs[graph].nodes.emplace_back(added).get();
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

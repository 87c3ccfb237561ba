// The functions that came after CUDA 13.0.
#include <cupti.h>

#include <cstring>

#include "sim.h"

using namespace sim;

void simTellGraphIds(bool tells) {
  const std::lock_guard lock(state().mutex);
  state().tellsGraphIds = tells;
}

#if TRACECUP_HAS_NEWEST_CUPTI
namespace {

template <typename Id, typename Read>
CUresult tellId(Id* id, Read read, const char* name = __builtin_FUNCTION()) {
  return answer(
      id,
      [&] {
        require(state().tellsGraphIds, CUDA_ERROR_NOT_SUPPORTED);
        return read();
      },
      name);
}

}  // namespace

CUgraphNode_st sim::batchNode(const CUgraphNodeParams& params) {
  const auto& batch = params.memcpyBatch;
  CUgraphNode_st node{.type = params.type,
                      .batchAddresses = {std::vector(batch.dsts, batch.dsts + batch.count),
                                         std::vector(batch.srcs, batch.srcs + batch.count)},
                      .batchSizes{batch.sizes, batch.sizes + batch.count}};
  node.run = [sides = node.batchAddresses, sizes = node.batchSizes](int64_t start) {
    for (size_t i = 0; i < sizes.size(); ++i)
      std::memcpy(reinterpret_cast<void*>(sides[0][i]), reinterpret_cast<void*>(sides[1][i]),
                  sizes[i]);
    return start + kStreamGap * static_cast<int64_t>(sizes.size());
  };
  return node;
}

CUresult cuGraphGetId(CUgraph graph, unsigned* id) {
  return tellId(id, [&] { return state().graphs[graph].id; });
}

CUresult cuGraphExecGetId(CUgraphExec executable, unsigned* id) {
  return tellId(id, [&] { return state().executables[executable].graph->id; });
}

CUresult cuGraphNodeGetToolsId(CUgraphNode node, unsigned long long* id) {
  return tellId(id, [&] { return uint64_t{node->graph->id} << 32U | node->number; });
}

CUresult cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams* params) {
  return call([&] {
    require(node->type == CU_GRAPH_NODE_TYPE_MEMCPY_BATCH, CUDA_ERROR_NOT_SUPPORTED);
    auto& [to, from] = node->batchAddresses;
    *params = {.type = node->type,
               .memcpyBatch{to.size(), to.data(), from.data(), node->batchSizes.data()}};
  });
}

CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void* argument,
                             unsigned /*mode*/) {
  return call([&] { submit(stream, hostNode(function, argument)); });
}

CUresult cuStreamBeginRecaptureToGraph(CUstream handle, CUstreamCaptureMode mode, CUgraph graph,
                                       CUgraphRecaptureCallback /*callback*/, void* /*data*/) {
  return call([&] {
    CUstream_st& stream = streamOf(handle);
    for (const auto& node : state().graphs[graph].nodes)
      stream.recaptured.insert(stream.recaptured.begin(), node.get());
    stream.capture = graph;
    ++state().captures;
    stream.captureMode = mode;
    stream.captureInvalid = false;
  });
}
#endif

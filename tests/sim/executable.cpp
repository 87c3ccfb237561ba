// Executable graphs. A node starts once its dependencies have ended, and SMs have room.
#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

int64_t gapBefore(const CUgraphNode_st& node, const CUgraphNode_st::Edge* edge) {
  if (node.child != nullptr || node.type == CU_GRAPH_NODE_TYPE_EMPTY) return 0;
  if (edge != nullptr && edge->isProgrammatic) return kProgrammaticGap;
  // As on the real driver, an event costs what it does in a stream.
  const bool afterEvent = edge != nullptr && edge->from->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  return afterEvent || node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ? kStreamGap : kDispatch;
}

int64_t run(const CUgraph_st& graph, CUstream_st& stream, int64_t start) {
  std::map<CUgraphNode, int64_t> ends;
  int64_t last = start;
  const std::function<int64_t(CUgraphNode)> endOf = [&](CUgraphNode node) {
    if (const auto known = ends.find(node); known != ends.end()) return known->second;
    int64_t time = start + gapBefore(*node, nullptr);
    for (const auto& edge : node->after)
      time = std::max(time, endOf(edge.from) + gapBefore(*node, &edge));
    if (node->enabled) {
      time = node->child != nullptr ? run(*node->child, stream, time)
                                    : runNode(*node, stream, time).end;
    }
    return ends[node] = time;
  };
  for (const auto& node : graph.nodes) last = std::max(last, endOf(node.get()));
  return last;
}

CUgraphNode findMadeFrom(const CUgraph_st& graph, CUgraphNode origin) {
  for (const auto& node : graph.nodes) {
    if (node->origin == origin) return node.get();
    CUgraphNode inner = node->child != nullptr ? findMadeFrom(*node->child, origin) : nullptr;
    if (inner != nullptr) return inner;
  }
  return nullptr;
}

std::vector<CUgraphNode> sinksOf(const CUgraph_st& graph) {
  std::vector<CUgraphNode> sinks;
  sinks.reserve(graph.nodes.size());
  for (const auto& node : graph.nodes) sinks.push_back(node.get());
  for (const auto& node : graph.nodes) {
    for (const auto& edge : node->after) std::erase(sinks, edge.from);
  }
  return sinks;
}

using Pairs = std::map<CUgraphNode, CUgraphNode>;

void pairGraphs(const CUgraph_st& own, const CUgraph_st& other, Pairs& pairs);

void pairNodes(CUgraphNode own, CUgraphNode other, Pairs& pairs) {
  const auto [entry, isNew] = pairs.emplace(own, other);
  require(entry->second == other && own->type == other->type &&
              own->after.size() == other->after.size(),
          CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  if (!isNew) return;
  for (size_t i = 0; i < own->after.size(); ++i)
    pairNodes(own->after[i].from, other->after[i].from, pairs);
  if (own->child != nullptr) pairGraphs(*own->child, *other->child, pairs);
}

void pairGraphs(const CUgraph_st& own, const CUgraph_st& other, Pairs& pairs) {
  const std::array sinks{sinksOf(own), sinksOf(other)};
  require(sinks[0].size() == sinks[1].size(), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  for (size_t i = 0; i < sinks[0].size(); ++i) pairNodes(sinks[0][i], sinks[1][i], pairs);
}

void update(const CUgraph_st& own, CUgraph other) {
  Pairs pairs;
  pairGraphs(own, state().graphs[other], pairs);
  for (const auto& [node, work] : pairs) {
    if (node->child == nullptr) assign(*node, *work);
  }
}

CUresult change(CUgraphExec executable, CUgraphNode origin,
                const std::function<void(CUgraphNode_st&)>& apply,
                const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    CUgraphNode node = findMadeFrom(*state().executables[executable].graph, origin);
    require(node != nullptr);
    apply(*node);
  };
  return call(body, Needs::kInit, name);
}

// Launches and uploads of one executable take turns.
void takeTurn(CUgraphExec_st& executable, CUstream stream, bool runs) {
  CUstream_st& target = streamOf(stream);
  target.captureInvalid |= target.capture != nullptr;
  require(target.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const auto work = [&](int64_t time) {
    return runs ? run(*executable.graph, streamOf(stream), time) : time;
  };
  executable.busyUntil =
      submit(stream, {CU_GRAPH_NODE_TYPE_GRAPH, work}, {.notBefore = executable.busyUntil}).end;
}

}  // namespace

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return answer(executable, [&] { return state().executables.add({cloneGraph(graph)}); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call([&] {
    destroyGraph(state().executables[executable].graph);
    state().executables.remove(executable);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call([&] { takeTurn(state().executables[executable], stream, true); });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return call([&] { takeTurn(state().executables[executable], stream, false); });
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo* /*outcome*/) {
  return call([&] { update(*state().executables[executable].graph, graph); });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode origin, unsigned enabled) {
  return change(executable, origin, [&](auto& node) { node.enabled = enabled != 0; });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode origin,
                                  CUgraphNodeParams* params) {
  return change(executable, origin, [&](auto& node) { assign(node, nodeFor(*params)); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode origin,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  return change(executable, origin, [&](auto& node) { assign(node, kernelNode(*params)); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode origin,
                                        const CUDA_MEMCPY3D* params, CUcontext /*context*/) {
  return change(executable, origin, [&](auto& node) { assign(node, copyNode(*params)); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode origin,
                                        const CUDA_MEMSET_NODE_PARAMS* params,
                                        CUcontext /*context*/) {
  return change(executable, origin, [&](auto& node) { assign(node, fillNode(*params)); });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode origin,
                                            CUevent event) {
  return change(executable, origin, [&](auto& node) { assign(node, recordNode(event)); });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode origin,
                                            CUgraph child) {
  return change(executable, origin, [&](auto& node) { update(*node.child, child); });
}

// Executable graphs. A node starts once its dependencies have ended, and SMs have room.
#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

// From a conditional node's turn to its body's.
constexpr int64_t kConditionGap = 3000;

// When a node may start, as far as one edge goes.
int64_t releaseOf(const CUgraphNode_st& node, const CUgraphNode_st::Edge* edge, const Times& from) {
  if (node.child != nullptr || node.type == CU_GRAPH_NODE_TYPE_EMPTY ||
      node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    return from.end;
  if (edge != nullptr && edge->data.type != 0) {
    return from.start + std::min(edge->from->traits.triggersAfter, from.end - from.start) +
           kProgrammaticGap;
  }
  // As on the real driver, an event costs what it does in a stream.
  const bool afterEvent = edge != nullptr && edge->from->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  return from.end +
         (afterEvent || node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ? kStreamGap : kDispatch);
}

int64_t run(const CUgraph_st& graph, CUstream_st& stream, int64_t start);

int64_t runBodies(const CUgraphNode_st& node, CUstream_st& stream, int64_t time) {
  const unsigned& value = node.condition->value;
  if (node.conditional == Conditional::kWhile) {
    while (value != 0) time = run(*node.bodies[0], stream, time + kConditionGap);
    return time;
  }
  const size_t chosen = node.conditional == Conditional::kSwitch ? value : (value != 0 ? 0 : 1);
  return chosen < node.bodies.size() ? run(*node.bodies[chosen], stream, time + kConditionGap)
                                     : time;
}

// Of two nodes that become ready together, the older gets the SMs first.
int64_t run(const CUgraph_st& graph, CUstream_st& stream, int64_t start) {
  std::map<CUgraphNode, Times> done;
  int64_t last = start;
  const std::function<Times(CUgraphNode)> timesOf = [&](CUgraphNode node) {
    if (const auto known = done.find(node); known != done.end()) return known->second;
    int64_t time = releaseOf(*node, nullptr, {.end = start});
    int64_t predecessorEnd = 0;
    for (const auto& edge : node->after) {
      const Times from = timesOf(edge.from);
      time = std::max(time, releaseOf(*node, &edge, from));
      predecessorEnd = std::max(predecessorEnd, from.end);
    }
    Times times{time, time, time};
    if (node->child != nullptr) {
      times.end = run(*node->child, stream, time);
    } else if (node->condition != nullptr) {
      times.end = runBodies(*node, stream, time);
    } else if (node->enabled) {
      times = runNode(*node, stream, time, predecessorEnd);
    }
    return done[node] = times;
  };
  for (const auto& node : graph.nodes) last = std::max(last, timesOf(node.get()).end);
  return last;
}

template <typename Visit>
void forEachNode(const CUgraph_st& graph, const Visit& visit) {
  for (const auto& node : graph.nodes) {
    visit(*node);
    for (CUgraph inner : graphsInside(*node)) forEachNode(*inner, visit);
  }
}

CUgraphNode findMadeFrom(const CUgraph_st& graph, CUgraphNode origin) {
  CUgraphNode found = nullptr;
  forEachNode(graph, [&](CUgraphNode_st& node) {
    if (node.origin == origin) found = &node;
  });
  return found;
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
  const std::array inner{graphsInside(*own), graphsInside(*other)};
  require(inner[0].size() == inner[1].size(), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  for (size_t i = 0; i < inner[0].size(); ++i) pairGraphs(*inner[0][i], *inner[1][i], pairs);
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
    node->condition = work->condition;
  }
}

CUresult change(CUgraphExec executable, CUgraphNode origin,
                const std::function<void(CUgraphNode_st&)>& apply,
                const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    const CUgraphExec_st& own = state().executables[executable];
    // The real driver reads the node, which must still exist.
    require(own.source != nullptr, CUDA_ERROR_INVALID_HANDLE);
    CUgraphNode node = findMadeFrom(*own.graph, origin);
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
    forEachNode(*executable.graph, [](const CUgraphNode_st& node) {
      if (node.condition != nullptr) node.condition->value = node.condition->initial;
    });
    return runs ? run(*executable.graph, streamOf(stream), time) : time;
  };
  executable.busyUntil =
      submit(stream, {CU_GRAPH_NODE_TYPE_GRAPH, work}, {.notBefore = executable.busyUntil}).end;
}

}  // namespace

void simMakeInstantiationWait(bool waits) {
  const std::lock_guard lock(state().mutex);
  state().instantiationWaits = waits;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return answer(executable, [&] {
    for (const auto& [handle, other] : state().executables.all)
      require(other->source != graph || isClonable(*graph), CUDA_ERROR_NOT_SUPPORTED);
    while (state().instantiationWaits && now() < currentContext().busyUntil) {
    }
    CUgraphExec_st made{.graph = cloneGraph(graph), .source = graph};
    forEachNode(*graph, [&](const CUgraphNode_st& /*node*/) { made.bytes += kBytesOfGraphNode; });
    state().graphBytes += made.bytes;
    state().keptGraphBytes -= std::min(state().keptGraphBytes, made.bytes);
    return state().executables.add(made);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call([&] {
    const CUgraphExec_st& own = state().executables[executable];
    state().graphBytes -= own.bytes;
    state().keptGraphBytes += own.bytes;
    destroyGraph(own.graph);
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
                           CUgraphExecUpdateResultInfo* outcome) {
  const CUresult result = call([&] { update(*state().executables[executable].graph, graph); });
  if (outcome != nullptr && result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
    *outcome = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  return result;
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

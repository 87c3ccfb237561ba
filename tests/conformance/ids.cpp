#include "account.h"
#include "describe/describe.h"
#include "support/workspace.h"

namespace conformance {
namespace {

// Notes the id that `get` gives, if it succeeds.
template <typename Get>
CUptiResult noting(const char* family, Get get) {
  uint32_t id = 0;
  const CUptiResult result = get(&id);
  if (result == CUPTI_SUCCESS) note(label(family, id));
  return result;
}

CUptiResult contextId(CUcontext context) {
  return noting("context", [&](uint32_t* id) { return cuptiGetContextId(context, id); });
}

CUptiResult streamId(CUcontext context, CUstream stream, uint8_t perThread) {
  return noting("stream",
                [&](uint32_t* id) { return cuptiGetStreamIdEx(context, stream, perThread, id); });
}

CUptiResult deviceId(CUcontext context) {
  uint32_t id = 99;
  const CUptiResult result = cuptiGetDeviceId(context, &id);
  if (result == CUPTI_SUCCESS) note(std::to_string(id));
  return result;
}

void ids() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMSET});
  support::Workspace w;
  CUcontext other = nullptr;
  REQUIRE(cuCtxCreate(&other, nullptr, 0, 0));
  REQUIRE(cuCtxSetCurrent(w.context));
  for (CUstream each : {w.stream, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD})
    STEP(cuMemsetD8Async(w.device, 0, 1, each));
  STEP(contextId(w.context));
  STEP(contextId(other));
  STEP(deviceId(other));
  STEP(deviceId(nullptr));
  STEP(streamId(nullptr, w.stream, 0));
  STEP(streamId(w.context, w.stream, 1));
  STEP(streamId(w.context, nullptr, 0));
  STEP(streamId(w.context, nullptr, 1));
  STEP(streamId(w.context, CU_STREAM_LEGACY, 1));
  STEP(streamId(w.context, CU_STREAM_PER_THREAD, 0));
  STEP(streamId(other, nullptr, 0));
  STEP(streamId(other, w.stream, 0));
  STEP(noting("stream", [&](uint32_t* id) { return cuptiGetStreamId(w.context, w.stream, id); }));
  const auto whileCapturing = [&] {
    CUgraph graph = nullptr;
    REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(streamId(w.context, w.stream, 0));
    REQUIRE(streamId(w.context, nullptr, 0));
    return cuStreamEndCapture(w.stream, &graph);
  };
  STEP(whileCapturing());
}

void idCodes() {
  recordKinds({});
  support::Workspace w;
  uint32_t id = 0;
  uint64_t nodeId = 0;
  STEP(cuptiGetContextId(w.context, nullptr));
  STEP(cuptiGetDeviceId(w.context, nullptr));
  STEP(cuptiGetStreamId(w.context, w.stream, nullptr));
  STEP(cuptiGetStreamIdEx(w.context, w.stream, 0, nullptr));
  STEP(cuptiGetGraphId(nullptr, &id));
  STEP(cuptiGetGraphExecId(nullptr, &id));
  STEP(cuptiGetGraphNodeId(nullptr, &nodeId));
  STEP(cuptiGetContextId(nullptr, &id));
  STEP(cuptiGetStreamId(nullptr, nullptr, &id));
  REQUIRE(cuCtxSetCurrent(nullptr));
  STEP(cuptiGetDeviceId(nullptr, &id));
  STEP(cuptiGetContextId(nullptr, &id));
  STEP(cuptiGetStreamId(nullptr, nullptr, &id));
}

CUptiResult graphId(CUgraph graph) {
  return noting("graph", [&](uint32_t* id) { return cuptiGetGraphId(graph, id); });
}

CUptiResult nodeId(CUgraphNode node) {
  uint64_t id = 0;
  const CUptiResult result = cuptiGetGraphNodeId(node, &id);
  note(label("graph", id >> 32U) + " node " + std::to_string(id & UINT32_MAX));
  return result;
}

CUptiResult idsOf(CUgraph graph) {
  std::array<CUgraphNode, 8> nodes{};
  size_t count = nodes.size();
  REQUIRE(cuGraphGetNodes(graph, nodes.data(), &count));
  for (size_t i = 0; i < count; ++i) REQUIRE(nodeId(nodes[i]));
  return graphId(graph);
}

void graphIds() {
  recordKinds({});
  support::Workspace w;
  CUgraph graph = nullptr;
  std::array<CUgraphNode, 3> nodes{};
  REQUIRE(cuGraphCreate(&graph, 0));
  for (CUgraphNode& node : nodes) REQUIRE(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
  STEP(nodeId(nodes[2]));
  STEP(idsOf(graph));
  REQUIRE(cuGraphDestroyNode(nodes[2]));
  REQUIRE(cuGraphAddEmptyNode(&nodes[2], graph, nullptr, 0));
  STEP(nodeId(nodes[2]));

  CUgraph captured = nullptr;
  const auto capture = [&] {
    CUstreamCaptureStatus status{};
    const CUgraphNode* last = nullptr;
    size_t count = 0;
    REQUIRE(cuStreamBeginCapture(w.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 2; ++i) REQUIRE(w.spin(0));
    REQUIRE(cuStreamGetCaptureInfo(w.stream, &status, nullptr, nullptr, &last, nullptr, &count));
    REQUIRE(nodeId(*last));
    return cuStreamEndCapture(w.stream, &captured);
  };
  STEP(capture());
  STEP(idsOf(captured));
  CUgraph clone = nullptr;
  CUgraph child = nullptr;
  CUgraphExec executable = nullptr;
  REQUIRE(cuGraphClone(&clone, captured));
  STEP(idsOf(clone));
  REQUIRE(cuGraphAddChildGraphNode(nodes.data(), graph, nullptr, 0, captured));
  REQUIRE(cuGraphChildGraphNodeGetGraph(nodes[0], &child));
  STEP(idsOf(child));
  REQUIRE(cuGraphInstantiateWithFlags(&executable, captured, 0));
  STEP(noting("graph", [&](uint32_t* id) { return cuptiGetGraphExecId(executable, id); }));
  REQUIRE(cuGraphDestroy(clone));
  REQUIRE(cuGraphCreate(&clone, 0));
  STEP(graphId(clone));
  STEP(graphId(reinterpret_cast<CUgraph>(executable)));
}

void deviceQueries() {
  REQUIRE(cuInit(0));
  int support = -1;
  CUpti_DeviceVirtualizationMode mode{};
  const auto capability = [&](int major, int minor) {
    return cuptiComputeCapabilitySupported(major, minor, &support) == CUPTI_SUCCESS ? support : -1;
  };
  STEP(capability(9, 0));
  STEP(capability(7, 5));
  STEP(capability(3, 5));
  STEP(capability(-1, 0));
  STEP(cuptiComputeCapabilitySupported(9, 0, nullptr));
  STEP(cuptiDeviceSupported(0, &support));
  STEP(support);
  STEP(cuptiDeviceSupported(0, nullptr));
  STEP(cuptiDeviceVirtualizationMode(0, &mode));
  STEP(mode <= CUPTI_DEVICE_VIRTUALIZATION_MODE_VIRTUAL_GPU);
  STEP(cuptiDeviceVirtualizationMode(0, nullptr));
  STEP(cuptiDeviceSupported(99, &support));
  STEP(cuptiDeviceVirtualizationMode(99, &mode));
  STEP(cuptiDeviceSupported(-1, &support));
}

const Scenario kIds("ids", ids);
const Scenario kIdCodes("id_codes", idCodes);
const Scenario kGraphIds("graph_ids", graphIds);
const Scenario kDeviceQueries("device_queries", deviceQueries);

}  // namespace
}  // namespace conformance

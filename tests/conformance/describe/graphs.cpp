#include "parts.h"

namespace conformance {
namespace {

std::string nodeLabel(uint64_t id) {
  return text("{}.{}", label("graph", id >> 32U), id & UINT32_MAX);
}

std::string graphField(const char* name, CUgraph graph) {
  uint32_t id = 0;
  if (graph == nullptr) return "";
  return text(" {}={}", name, cuptiGetGraphId(graph, &id) == 0 ? label("graph", id) : "UNKNOWN");
}

std::string nodeField(const char* name, CUgraphNode node) {
  uint64_t id = 0;
  if (node == nullptr) return "";
  return text(" {}={}", name, cuptiGetGraphNodeId(node, &id) == 0 ? nodeLabel(id) : "UNKNOWN");
}

}  // namespace

std::string describeGraphData(const CUpti_GraphData& data) {
  std::string line = graphField("originalGraph", data.originalGraph);
  line += graphField("graph", data.graph);
  line += nodeField("originalNode", data.originalNode);
  line += nodeField("node", data.node);
  line += nodeField("dependency", data.dependency);
  if (data.node != nullptr) line += text(" type={}", data.nodeType);
  uint32_t id = 0;
  if (data.graphExec == nullptr) return line;
  return line + text(" executable={}", cuptiGetGraphExecId(data.graphExec, &id) == 0
                                           ? label("graph", id)
                                           : "UNKNOWN");
}

std::string describeNode(uint32_t graphId, uint64_t nodeId) {
  if (graphId == 0 && nodeId == 0) return "";
  const std::string graph = label("graph", graphId);
  return text(" in={} node={}", graph, nodeLabel(nodeId));
}

std::string describeGraphTrace(const CUpti_ActivityGraphTrace2& r, const Window& window) {
  return text("whole {} {} device={}..{} {}..{} {}{}", label("graph", r.graphId),
              label("#", r.correlationId), r.deviceId,
              TRACECUP_FIELD_OR(r, endDeviceId, r.deviceId), label("context", r.contextId),
              label("context", TRACECUP_FIELD_OR(r, endContextId, r.contextId)),
              label("stream", r.streamId), times(r.start, r.end, window));
}

}  // namespace conformance

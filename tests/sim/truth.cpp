// The log of when operations really ran.
#include <algorithm>
#include <deque>

#include "sim.h"

using namespace sim;

namespace {

bool isLogging = false;

// A deque, so that no launch pays for moving the others.
std::deque<Operation>& operationLog() {
  static auto* const kLog = new std::deque<Operation>;
  return *kLog;
}

std::string nameInLog(const CUgraphNode_st& node) {
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return node.traits.name;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return "memcpy";
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return "memset";
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return "graph";
    case CU_GRAPH_NODE_TYPE_HOST:
      return "host";
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return "event";
    default:
      return "other";
  }
}

}  // namespace

void sim::logOperation(const CUgraphNode_st& node, CUstream_st& stream, const Times& times) {
  if (!isLogging) return;
  operationLog().push_back({nameInLog(node), &stream, stream.id, node.graph != nullptr,
                            times.handedOver, times.start, times.end});
}

void sim::logLateStamp(int64_t time) {
  auto& log = operationLog();
  const auto stamp = std::find_if(log.rbegin(), log.rend(), [&](const Operation& each) {
    return each.start == time && each.end == time;
  });
  if (stamp != log.rend()) stamp->lateness = now() - time;
}

void sim::logReturn() {
  auto& log = operationLog();
  if (!log.empty() && log.back().returned == 0) log.back().returned = now();
}

void simLogOperations(bool on) {
  const std::lock_guard lock(state().mutex);
  isLogging = on;
  if (on) operationLog().clear();
}

void simGetOperations(std::vector<Operation>* operations) {
  const std::lock_guard lock(state().mutex);
  operations->assign(operationLog().begin(), operationLog().end());
}

#include "graph/structure/bodies.h"

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "base/per_process.h"

namespace tracecup::graph {
namespace {

// So that the nodes of most programs' graphs are forgotten without a lock.
constinit std::atomic<bool> anyNodeHadBodies = false;

struct Bodies {
  std::mutex mutex;
  std::unordered_map<CUgraphNode, std::vector<CUgraph>> byNode;
};

}  // namespace

void setBodies(CUgraphNode node, std::span<const CUgraph> bodies) {
  auto& [mutex, byNode] = perProcess<Bodies>();
  const std::lock_guard lock(mutex);
  byNode[node].assign(bodies.begin(), bodies.end());
  anyNodeHadBodies = true;
}

std::vector<CUgraph> bodiesOf(CUgraphNode node) {
  auto& [mutex, byNode] = perProcess<Bodies>();
  const std::lock_guard lock(mutex);
  const auto known = byNode.find(node);
  return known != byNode.end() ? known->second : std::vector<CUgraph>();
}

std::vector<CUgraph> forgetBodies(CUgraphNode node) {
  if (!anyNodeHadBodies) return {};
  auto& [mutex, byNode] = perProcess<Bodies>();
  const std::lock_guard lock(mutex);
  auto removed = byNode.extract(node);
  return removed.empty() ? std::vector<CUgraph>() : std::move(removed.mapped());
}

}  // namespace tracecup::graph

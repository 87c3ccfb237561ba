#include "graph/structure/hidden.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "base/per_process.h"

namespace tracecup::graph {
namespace {

// So that most programs' calls need no lock.
constinit std::atomic<bool> anyIsHidden = false;

struct Hidden {
  void forget(GraphHandle graph) {
    const auto removed = byGraph.extract(graph);
    if (removed.empty()) return;
    for (const Nodes* each : {&removed.mapped().current, &removed.mapped().obsolete}) {
      for (CUgraphNode node : *each) nodes.erase(node);
    }
  }

  std::mutex mutex;
  std::unordered_map<GraphHandle, HiddenStamps> byGraph;
  std::unordered_set<CUgraphNode> nodes;
};

template <typename Use>
auto withHidden(Use use) {
  auto& all = perProcess<Hidden>();
  const std::lock_guard lock(all.mutex);
  return use(all);
}

}  // namespace

bool anyNodeIsHidden() { return anyIsHidden; }

bool isHidden(CUgraphNode node) {
  return anyIsHidden && withHidden([&](Hidden& all) { return all.nodes.contains(node); });
}

void removeHidden(Nodes& nodes) {
  if (!anyIsHidden) return;
  withHidden([&](Hidden& all) {
    std::erase_if(nodes, [&](CUgraphNode node) { return all.nodes.contains(node); });
  });
}

HiddenStamps hiddenIn(CUgraph graph) {
  return withHidden([&](Hidden& all) {
    const auto found = all.byGraph.find(graph);
    return found != all.byGraph.end() ? found->second : HiddenStamps{};
  });
}

void setHiddenIn(CUgraph graph, HiddenStamps stamps) {
  withHidden([&](Hidden& all) {
    all.forget(graph);
    all.nodes.insert(stamps.current.begin(), stamps.current.end());
    all.nodes.insert(stamps.obsolete.begin(), stamps.obsolete.end());
    if (!stamps.isEmpty()) all.byGraph[graph] = std::move(stamps);
    anyIsHidden = !all.byGraph.empty();
  });
}

void forgetHiddenIn(GraphHandle graph) {
  if (!anyIsHidden) return;
  withHidden([&](Hidden& all) {
    all.forget(graph);
    anyIsHidden = !all.byGraph.empty();
  });
}

}  // namespace tracecup::graph

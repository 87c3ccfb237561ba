#include "graph/stamps/embedding.h"

#include <algorithm>
#include <unordered_map>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "driver/scopes.h"
#include "graph/stamps/executable_stamps.h"
#include "graph/stamps/guards.h"
#include "graph/structure/hidden.h"
#include "graph/structure/ids.h"
#include "model/epochs.h"

namespace tracecup::graph {
namespace {

using driver::check;

// A program may add to a graph with memory nodes and instantiate it again, any number of times.
constexpr size_t kMostObsoleteForEachNode = 4;

std::vector<Guard> guardsOf(const Topology& graph) {
  std::vector<Guard> guards;
  guards.reserve(graph.nodes.size());
  for (const Topology::Node& node : graph.nodes) guards.push_back(node.guard);
  return guards;
}

// A graph with memory nodes cannot lose its stamps, and any executable with its signature may be
// updated from it. So all such graphs get the guards of the first.
std::vector<Guard> firstGuardsOf(Topology& graph) {
  // A later graph's kernels may wait for another branch where these just fit. Branches that are far
  // from that are left alone, since a footprint stamp costs a little time and accuracy.
  for (Topology::Node& node : graph.nodes) {
    const KernelParams* kernel = node.kernel();
    if (kernel == nullptr || node.rivals.blocks == 0 || node.overlaps() || kernel->isCooperative())
      continue;
    const auto gpu = timing::Occupancy::of(*kernel->context());
    const timing::Load together = node.rivals + gpu.loadOf(kernel->footprint());
    if (2 * together.blocks >= gpu.multiprocessors) node.guard = Guard::kFootprint;
  }
  struct FirstGuards {
    std::mutex mutex;
    std::unordered_map<uint64_t, std::vector<Guard>> bySignature;
  };
  auto& [mutex, bySignature] = perProcess<FirstGuards>();
  const std::lock_guard lock(mutex);
  return bySignature.try_emplace(graph.signature, guardsOf(graph)).first->second;
}

// Returns those that are left.
Nodes removeStampsIn(CUgraph graph) {
  HiddenStamps hidden = hiddenIn(graph);
  if (hidden.isEmpty()) return {};
  detachExecutablesFrom(graph);
  Nodes left = std::move(hidden.obsolete);
  left.insert(left.end(), hidden.current.begin(), hidden.current.end());
  std::erase_if(left,
                [](CUgraphNode node) { return driver::cuGraphDestroyNode(node) == CUDA_SUCCESS; });
  setHiddenIn(graph, {.obsolete = left, .hasMemoryNodes = hidden.hasMemoryNodes});
  return left;
}

template <typename Visit>
void forEachGraphIn(CUgraph top, const Visit& visit) {
  visit(top);
  for (CUgraphNode node : nodesOf(top)) {
    for (CUgraph inner : graphsInside(node, typeOf(node))) forEachGraphIn(inner, visit);
  }
}

// What a stamp has until it is enabled.
class IdleKernel {
 public:
  IdleKernel(const Topology& graph, const Topology& top) {
    const Topology::Node* lender = graph.firstKernel(hasNoCluster);
    if (lender == nullptr) lender = graph.firstKernel();
    if (lender == nullptr) lender = top.firstKernel();
    const model::Context* context =
        lender != nullptr ? lender->kernel()->context() : model::currentContext();
    const timing::OwnKernels* kernels =
        context != nullptr ? timing::ContextTimer::of(context->owner()).kernels() : nullptr;
    if (kernels != nullptr) {
      params_ =
          *own_.emplace(kernels->forGraphs.stamp, timing::Footprint{1, 1}, StampParams::Arguments{})
               .get();
    } else if (lender != nullptr) {
      check(driver::cuGraphKernelNodeGetParams(lender->handle, &params_));
    } else {
      throw std::runtime_error("it cannot be cloned, has no kernel, and is older than the profile");
    }
    context_ = context->handle;
  }

  const CUDA_KERNEL_NODE_PARAMS& params() const { return params_; }
  CUcontext context() const { return context_; }

 private:
  static bool hasNoCluster(const KernelParams& kernel) { return kernel.footprint().together == 1; }

  std::optional<StampParams> own_;
  CUDA_KERNEL_NODE_PARAMS params_{};
  CUcontext context_ = nullptr;
};

// The module of a borrowed kernel may have been unloaded.
void renewKernels(HiddenStamps& hidden, const IdleKernel& kernel) {
  const driver::InContext inContext(kernel.context());
  for (const Nodes* stamps : {&hidden.obsolete, &hidden.current}) {
    for (CUgraphNode node : *stamps)
      check(driver::cuGraphKernelNodeSetParams(node, &kernel.params()));
  }
  hidden.epoch = model::handleEpoch();
}

void embed(const Layout& layout, const Topology& top) {
  const Topology& graph = *layout.graph;
  HiddenStamps hidden = hiddenIn(graph.graph);
  if (hidden.isEmpty() && layout.stamps.empty()) return;
  const bool fits = !hidden.current.empty() && hidden.signature == graph.signature &&
                    hidden.guards == guardsOf(graph);
  if (fits && hidden.epoch == model::handleEpoch()) return;
  if (!fits)
    hidden = {{},
              graph.signature,
              guardsOf(graph),
              0,
              removeStampsIn(graph.graph),
              graph.hasMemoryNodes()};
  const IdleKernel kernel(graph, top);
  renewKernels(hidden, kernel);
  if (!fits && hidden.obsolete.size() > kMostObsoleteForEachNode * graph.nodes.size())
    throw std::runtime_error("it has memory nodes, and was added to and instantiated too often");
  hidden.current.reserve(layout.stamps.size());
  try {
    if (!fits) {
      hidden.current = addStamps(layout, [&](uint32_t stamp) {
        return hidden.current.emplace_back(
            addStampNode(layout, stamp, kernel.params(), kernel.context()));
      });
    }
  } catch (const std::exception&) {
    hidden.signature = 0;
    setHiddenIn(graph.graph, std::move(hidden));
    throw;
  }
  setHiddenIn(graph.graph, std::move(hidden));
}

}  // namespace

void chooseGuardsToEmbed(Topology& top) {
  chooseGuards(top);
  Topology::forEachGraph(top, [](Topology& graph) {
    // Another executable may have the stamps that are there.
    HiddenStamps hidden = hiddenIn(graph.graph);
    if (hidden.signature != graph.signature) {
      if (!graph.hasMemoryNodes()) return;
      hidden.guards = firstGuardsOf(graph);
    }
    for (size_t i = 0; i < graph.nodes.size(); ++i) graph.nodes[i].guard = hidden.guards.at(i);
  });
}

std::vector<Layout> embedStamps(const Topology& top) {
  std::vector<Layout> layouts = layOut(top, {});
  // A graph's stamps are forgotten with its ids, for which its parent must know it.
  for (const Layout& layout : layouts) learnNodesOf(layout.graph->graph);
  for (const Layout& layout : layouts) embed(layout, top);
  return layouts;
}

bool removeStampsFrom(CUgraph top) try {
  if (!anyNodeIsHidden() || top == nullptr) return false;
  const driver::RelaxedCapture relaxed;
  const size_t before = hiddenStampsIn(top).size();
  if (before == 0) return false;
  forEachGraphIn(top, [](CUgraph graph) {
    if (!hiddenIn(graph).hasMemoryNodes) removeStampsIn(graph);
  });
  return hiddenStampsIn(top).size() != before;
} catch (const driver::Error&) {
  return false;  // It is no graph, and the program's own call says so.
}

bool hasStampsForGood(CUgraph top) try {
  if (!anyNodeIsHidden() || top == nullptr) return false;
  const driver::RelaxedCapture relaxed;
  removeStampsFrom(top);
  return !hiddenStampsIn(top).empty();
} catch (const driver::Error&) {
  return false;
}

void prepareToBeCopied(CUgraph top) try {
  if (!anyNodeIsHidden() || top == nullptr) return;
  const driver::RelaxedCapture relaxed;
  bool isStale = false;
  forEachGraphIn(top, [&](CUgraph graph) {
    const HiddenStamps hidden = hiddenIn(graph);
    isStale |= !hidden.isEmpty() && hidden.epoch != model::handleEpoch();
  });
  if (!isStale) return;
  const Topology topology = readTopology(top);
  Topology::forEachGraph(topology, [&](const Topology& graph) {
    HiddenStamps hidden = hiddenIn(graph.graph);
    if (hidden.isEmpty()) return;
    renewKernels(hidden, IdleKernel(graph, topology));
    setHiddenIn(graph.graph, std::move(hidden));
  });
} catch (const std::runtime_error&) {
  removeStampsFrom(top);
}

void removeCopiedStamps(CUgraph copy, CUgraph original) try {
  if (!anyNodeIsHidden() || copy == original) return;
  const driver::RelaxedCapture relaxed;
  const Nodes copies = allNodesOf(copy);
  const Nodes originals = allNodesOf(original);
  Nodes stamps;
  for (size_t i = 0; i < std::min(copies.size(), originals.size()); ++i) {
    if (isHidden(originals[i])) {
      stamps.push_back(copies[i]);
    } else if (CUgraph child = childOf(originals[i])) {
      removeCopiedStamps(childOf(copies[i]), child);
    }
  }
  setHiddenIn(copy, {.obsolete = stamps});
  removeStampsIn(copy);
} catch (const driver::Error& error) {
  diagnose(Severity::kError, diagnostic::kGraphChanged,
           formatted("a copy of a graph may have kept tracecup's nodes ({})", error.what()));
}

void prepareForRemovalIn(CUgraph graph) try {
  if (!anyNodeIsHidden()) return;
  HiddenStamps hidden = hiddenIn(graph);
  // The driver will refuse the first.
  if (hidden.hasMemoryNodes || hidden.signature == 0) return;
  const driver::RelaxedCapture relaxed;
  // The stamps themselves stay, since an executable may need their handles.
  hidden.signature = 0;
  setHiddenIn(graph, std::move(hidden));
  for (CUgraphNode node : allNodesOf(graph)) {
    for (const auto& [from, edge] : allEdgesInto(node)) {
      if (isHidden(from) || isHidden(node))
        check(driver::cuGraphRemoveDependencies(graph, &from, &node, &edge, 1));
    }
  }
} catch (const driver::Error&) {
  removeStampsIn(graph);
}

Nodes hiddenStampsIn(CUgraph top) {
  Nodes all;
  if (!anyNodeIsHidden()) return all;
  forEachGraphIn(top, [&](CUgraph graph) {
    const HiddenStamps hidden = hiddenIn(graph);
    all.insert(all.end(), hidden.current.begin(), hidden.current.end());
    all.insert(all.end(), hidden.obsolete.begin(), hidden.obsolete.end());
  });
  return all;
}

}  // namespace tracecup::graph

#include "graph/structure/snapshot.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <unordered_map>

#include "graph/structure/kernel_edits.h"
#include "model/function.h"

namespace tracecup::graph {
namespace {

// The driver pairs the nodes of two graphs by following dependencies from their sinks.
struct PairingOrder {
  explicit PairingOrder(CUgraph graph) {
    add(graph);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (CUgraph child = childOf(nodes[i])) add(child);
    }
  }

  void add(CUgraph graph) {
    const Nodes sinks = sinksOf(graph);
    const Nodes ordered = withAncestors(sinks);
    nodes.insert(nodes.end(), ordered.begin(), ordered.end());
    hasSeveralSinks |= sinks.size() > 1;
  }

  Nodes nodes;
  bool hasSeveralSinks = false;
};

// Replaces each of `nodes` with the one that has its place in `to`.
Nodes translated(Nodes nodes, const Nodes& from, const Nodes& to) {
  if (from.size() != to.size()) throw std::runtime_error(SourceNodes::kUnpaired);
  if (nodes == from) return to;
  std::unordered_map<CUgraphNode, CUgraphNode> pairs;
  for (size_t i = 0; i < from.size(); ++i) pairs[from[i]] = to[i];
  for (CUgraphNode& node : nodes) node = pairs[node];
  return nodes;
}

}  // namespace

Nodes Snapshot::counterpartsIn(CUgraph copy) const {
  return translated(nodes_, flatNodesOf(graph()), flatNodesOf(copy));
}

void Snapshot::setParams(size_t index, CUgraphNodeParams params) {
  const auto set = [&] { driver::check(driver::cuGraphNodeSetParams(nodes_[index], &params)); };
  if (params.type != CU_GRAPH_NODE_TYPE_KERNEL) origin_ = {};
  if (!saved_.empty()) saved_[index].forget();
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const driver::InContext inContext = inContextOfKernel(nodes_[index]);
    return set();
  }
  if (params.type != CU_GRAPH_NODE_TYPE_GRAPH) return set();
  applySavedKernels();
  params.graph = {.graph = params.graph.graph};  // Cloned, whatever ownership the program gave.
  pairAcross(set);
  learnNodesOf(params.graph.graph);
  const Nodes given = flatNodesOf(params.graph.graph);
  const Nodes copies = flatNodesOf(childOf(nodes_[index]));
  std::unordered_map<CUgraphNode, uint64_t> ids;
  for (size_t i = 0; i < given.size(); ++i) ids[copies.at(i)] = knownNode(given[i]).id;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (const auto id = ids.find(nodes_[i]); id != ids.end()) source_.latestIds[i] = id->second;
  }
}

bool Snapshot::saveKernel(size_t index, const CUgraphNodeParams& params) {
  if (params.type != CU_GRAPH_NODE_TYPE_KERNEL) return false;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  static_assert(sizeof kernel == sizeof params.kernel);
  std::memcpy(&kernel, &params.kernel, sizeof kernel);
  saved_.resize(nodes_.size());
  return saved_[index].save(kernel);
}

void Snapshot::applySavedKernels() {
  for (size_t index = 0; index < saved_.size(); ++index) saved_[index].applyTo(nodes_[index]);
  saved_.clear();
}

// Only a disabled node can outlive its kernel. It never runs, so any other kernel will do for it.
void Snapshot::release(model::ModuleHandle module) {
  applySavedKernels();
  if (!source_.anyIsDisabled()) return;
  std::optional<CUDA_KERNEL_NODE_PARAMS> substitute;
  Nodes orphans;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if ((substitute && source_.isEnabled(index)) ||
        typeOf(nodes_[index]) != CU_GRAPH_NODE_TYPE_KERNEL)
      continue;
    CUDA_KERNEL_NODE_PARAMS params{};
    driver::check(driver::cuGraphKernelNodeGetParams(nodes_[index], &params));
    if (!model::isInModule(model::functionOf(params), module)) {
      substitute = params;
    } else if (!source_.isEnabled(index)) {
      orphans.push_back(nodes_[index]);
    }
  }
  for (CUgraphNode node : orphans) {
    if (!substitute) throw std::runtime_error("the module of its kernels was unloaded");
    setKernelParams(node, *substitute);
  }
}

void Snapshot::replace(GraphVersion source) {
  if (source.revision != 0 && source == origin_) return copyKernelParams();
  saved_.clear();
  const bool isFirst = !graph_;
  if (!isFirst) {
    pairAcross([&] { graph_ = driver::cloneGraph(source.graph); });
  } else {
    graph_ = driver::cloneGraph(source.graph);
    nodes_ = nodesOf(graph());
    if (nodes_.size() != source_.size()) nodes_ = flatNodesOf(graph());
  }
  const Nodes created = isFirst ? source_.nodes() : flatNodesOf(source.graph);
  source_.latestIds = idsOf(isFirst ? created : translated(nodes_, flatNodesOf(graph()), created),
                            created, source.id);
  origin_ = source;
  originKernels_.clear();
}

// A tenth of the price of a new clone.
void Snapshot::copyKernelParams() {
  if (originKernels_.empty()) {
    originKernels_ = counterpartsIn(origin_.graph);
    for (CUgraphNode& node : originKernels_) {
      if (typeOf(node) != CU_GRAPH_NODE_TYPE_KERNEL) node = nullptr;
    }
  }
  takeKernelEdits(originKernels_, origin_.revision, saved_);
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if (originKernels_[index] == nullptr || saved_[index].isPending()) continue;
    CUDA_KERNEL_NODE_PARAMS params{};
    driver::check(driver::cuGraphKernelNodeGetParams(originKernels_[index], &params));
    if (!saved_[index].save(params)) setKernelParams(nodes_[index], params);
  }
}

template <typename Change>
void Snapshot::pairAcross(Change change) {
  const PairingOrder before(graph());
  const Nodes createdBefore = flatNodesOf(graph());
  change();
  const PairingOrder after(graph());
  nodes_ = translated(nodes_, before.nodes, after.nodes);

  // The driver does not tell its order of sinks. It is safe to guess only for graphs built alike.
  if (after.hasSeveralSinks &&
      translated(createdBefore, before.nodes, after.nodes) != flatNodesOf(graph()))
    source_.losePairing();
}

}  // namespace tracecup::graph

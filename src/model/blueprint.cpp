#include "model/blueprint.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "model/function.h"
#include "model/graph.h"
#include "model/kernel_edits.h"

namespace tracecup::model {
namespace {

constexpr const char* kUnpaired = "an update does not show which of its nodes replaces which";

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
  if (from.size() != to.size()) throw std::runtime_error(kUnpaired);
  if (nodes == from) return to;
  std::unordered_map<CUgraphNode, CUgraphNode> pairs;
  for (size_t i = 0; i < from.size(); ++i) pairs[from[i]] = to[i];
  for (CUgraphNode& node : nodes) node = pairs[node];
  return nodes;
}

// The driver could not clone such a graph, and to keep it in the program's place would keep its
// memory.
void requireClonable(CUgraphNodeType type) {
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
      type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    throw driver::Error(CUDA_ERROR_NOT_SUPPORTED);
}

}  // namespace

Blueprint::Blueprint(CUgraph source)
    : sourceNodes_(flatNodesOf(source, requireClonable)),
      numbers_(numbersInCopyOf(source, sourceNodes_)),
      disabled_(sourceNodes_.size()) {}

size_t Blueprint::indexOf(CUgraphNode sourceNode) {
  if (sourceIndices_.empty()) {
    for (size_t i = 0; i < sourceNodes_.size(); ++i) sourceIndices_[sourceNodes_[i]] = i;
  }
  const auto found = sourceIndices_.find(sourceNode);
  if (found == sourceIndices_.end() || !indicesAreCertain_) throw std::runtime_error(kUnpaired);
  return found->second;
}

Nodes Blueprint::counterpartsIn(CUgraph copy) const {
  return translated(nodes_, flatNodesOf(graph()), flatNodesOf(copy));
}

void Blueprint::setParams(size_t index, CUgraphNodeParams params) {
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
}

bool Blueprint::saveKernel(size_t index, const CUgraphNodeParams& params) {
  if (params.type != CU_GRAPH_NODE_TYPE_KERNEL) return false;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  static_assert(sizeof kernel == sizeof params.kernel);
  std::memcpy(&kernel, &params.kernel, sizeof kernel);
  saved_.resize(nodes_.size());
  return saved_[index].save(kernel);
}

void Blueprint::applySavedKernels() {
  for (size_t index = 0; index < saved_.size(); ++index) saved_[index].applyTo(nodes_[index]);
  saved_.clear();
}

bool Blueprint::hasDisabledNodes() const {
  return std::find(disabled_.begin(), disabled_.end(), true) != disabled_.end();
}

// Only a disabled node can outlive its kernel. It never runs, so any other kernel will do for it.
void Blueprint::release(ModuleHandle module) {
  applySavedKernels();
  if (!hasDisabledNodes()) return;
  std::optional<CUDA_KERNEL_NODE_PARAMS> substitute;
  Nodes orphans;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if ((substitute && !disabled_[index]) || typeOf(nodes_[index]) != CU_GRAPH_NODE_TYPE_KERNEL)
      continue;
    CUDA_KERNEL_NODE_PARAMS params{};
    driver::check(driver::cuGraphKernelNodeGetParams(nodes_[index], &params));
    if (!isInModule(functionOf(params), module)) {
      substitute = params;
    } else if (disabled_[index]) {
      orphans.push_back(nodes_[index]);
    }
  }
  for (CUgraphNode node : orphans) {
    if (!substitute) throw std::runtime_error("the module of its kernels was unloaded");
    setKernelParams(node, *substitute);
  }
}

void Blueprint::replace(GraphVersion source) {
  if (source.edition != 0 && source == origin_) return copyKernelParams();
  saved_.clear();
  if (graph_) {
    pairAcross([&] { graph_ = driver::cloneGraph(source.graph); });
  } else {
    graph_ = driver::cloneGraph(source.graph);
    nodes_ = nodesOf(graph());
    if (nodes_.size() != sourceNodes_.size()) nodes_ = flatNodesOf(graph());
  }
  origin_ = source;
  originKernels_.clear();
}

// A tenth of the price of a new clone.
void Blueprint::copyKernelParams() {
  if (originKernels_.empty()) {
    originKernels_ = counterpartsIn(origin_.graph);
    for (CUgraphNode& node : originKernels_) {
      if (typeOf(node) != CU_GRAPH_NODE_TYPE_KERNEL) node = nullptr;
    }
  }
  takeKernelEdits(originKernels_, origin_.edition, saved_);
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if (originKernels_[index] == nullptr || saved_[index].isPending()) continue;
    CUDA_KERNEL_NODE_PARAMS params{};
    driver::check(driver::cuGraphKernelNodeGetParams(originKernels_[index], &params));
    if (!saved_[index].save(params)) setKernelParams(nodes_[index], params);
  }
}

template <typename Change>
void Blueprint::pairAcross(Change change) {
  const PairingOrder before(graph());
  const Nodes createdBefore = flatNodesOf(graph());
  change();
  const PairingOrder after(graph());
  nodes_ = translated(nodes_, before.nodes, after.nodes);

  // The driver does not tell its order of sinks. It is safe to guess only for graphs built alike.
  indicesAreCertain_ &= !after.hasSeveralSinks || translated(createdBefore, before.nodes,
                                                             after.nodes) == flatNodesOf(graph());
  if (!indicesAreCertain_ && hasDisabledNodes()) throw std::runtime_error(kUnpaired);
}

}  // namespace tracecup::model

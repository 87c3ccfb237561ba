// A graph of our own that equals one of the program's executables, and follows its updates. The
// driver cannot describe an executable, and programs destroy the graph that they made it from.
#pragma once

#include <unordered_map>

#include "driver/handles.h"
#include "model/graph_shape.h"
#include "model/module.h"
#include "model/saved_kernel.h"

namespace tracecup::model {

// One state of one of the program's graphs. Two equal ones differ in kernels' parameters at most.
struct GraphVersion {
  CUgraph graph = nullptr;
  uint64_t edition = 0;  // 0 if its edits cannot be told.

  bool operator==(const GraphVersion&) const = default;
};

// A node is known by its index, which is its place in flatNodesOf() the instantiated graph. The
// methods throw std::runtime_error, after which the blueprint is of no use.
class Blueprint {
 public:
  // It has no graph until the first replace(), which must be given that same source.
  explicit Blueprint(CUgraph source);

  CUgraph graph() const { return graph_.get(); }
  // By index.
  const Nodes& nodes() const { return nodes_; }
  // The lower halves of their ids.
  const std::vector<uint32_t>& numbers() const { return numbers_; }
  bool isEnabled(size_t index) const { return !disabled_[index]; }

  // For a node of the instantiated graph, which is how the program names an executable's nodes.
  size_t indexOf(CUgraphNode sourceNode);
  CUgraphNode sourceNode(size_t index) const { return sourceNodes_[index]; }

  // Where each node is in a clone of graph(), or in the graph that it is a clone of.
  Nodes counterpartsIn(CUgraph copy) const;

  void setParams(size_t index, CUgraphNodeParams params);
  // Far cheaper, but graph() has them only after applySavedKernels(). False if nothing was done.
  bool saveKernel(size_t index, const CUgraphNodeParams& params);
  void applySavedKernels();
  void setEnabled(size_t index, bool enabled) { disabled_[index] = !enabled; }
  // Call before a module is unloaded: the driver may crash on a graph with one of its kernels.
  void release(ModuleHandle module);
  // Follows cuGraphExecUpdate. It may only save the kernels.
  void replace(GraphVersion source);

 private:
  // Re-points `nodes_` after `change`, which may replace nodes but keeps the graph's shape.
  template <typename Change>
  void pairAcross(Change change);
  void copyKernelParams();
  bool hasDisabledNodes() const;

  driver::OwnGraph graph_;
  Nodes nodes_;
  Nodes sourceNodes_;
  std::vector<uint32_t> numbers_;
  std::unordered_map<CUgraphNode, size_t> sourceIndices_;
  std::vector<bool> disabled_;
  std::vector<SavedKernel> saved_;  // By index, or empty.
  // False once an update may have paired nodes otherwise than the driver did.
  bool indicesAreCertain_ = true;

  // What `graph_` was last cloned from, and that graph's kernels by index.
  GraphVersion origin_;
  Nodes originKernels_;
};

}  // namespace tracecup::model

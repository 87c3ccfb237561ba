// A graph of our own that equals one of the program's executables, and follows its updates. The
// driver cannot describe an executable, and programs destroy the graph that they made it from.
#pragma once

#include "driver/handles.h"
#include "graph/structure/saved_kernel.h"
#include "graph/structure/source_nodes.h"
#include "model/module.h"

namespace tracecup::graph {

// One state of one of the program's graphs. Two equal ones differ in kernels' parameters at most.
struct GraphVersion {
  CUgraph graph = nullptr;
  uint64_t revision = 0;  // 0 if its edits cannot be told.
  uint32_t id = 0;

  bool operator==(const GraphVersion&) const = default;
};

// The methods throw std::runtime_error, after which the snapshot is of no use.
class Snapshot {
 public:
  // It has no graph until the first replace(), which must be given the source of `sourceNodes`.
  explicit Snapshot(SourceNodes& sourceNodes) : source_(sourceNodes) {}

  CUgraph graph() const { return graph_.get(); }
  // By index.
  const Nodes& nodes() const { return nodes_; }

  // Where each node is in a clone of graph(), or in the graph that it is a clone of.
  Nodes counterpartsIn(CUgraph copy) const;

  void setParams(size_t index, CUgraphNodeParams params);
  // Far cheaper, but graph() has them only after applySavedKernels(). False if nothing was done.
  bool saveKernel(size_t index, const CUgraphNodeParams& params);
  void applySavedKernels();
  // Call before a module is unloaded: the driver may crash on a graph with one of its kernels.
  void release(model::ModuleHandle module);
  // Follows cuGraphExecUpdate. It may only save the kernels.
  void replace(GraphVersion source);

 private:
  // Re-points `nodes_` after `change`, which may replace nodes but keeps the graph's shape.
  template <typename Change>
  void pairAcross(Change change);
  void copyKernelParams();

  SourceNodes& source_;
  driver::OwnGraph graph_;
  Nodes nodes_;
  std::vector<SavedKernel> saved_;  // By index, or empty.

  // What `graph_` was last cloned from, and that graph's kernels by index.
  GraphVersion origin_;
  Nodes originKernels_;
};

}  // namespace tracecup::graph

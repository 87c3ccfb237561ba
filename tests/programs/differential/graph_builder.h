// Makes a program's graph and its executable, and edits that.
#pragma once

#include <map>

#include "programs/differential/runner.h"

namespace tracecup::differential {

class GraphBuilder {
 public:
  // If the plan has an update, the kernels are placeholders until `edit`.
  GraphBuilder(Runner& runner, const Program& program);
  ~GraphBuilder();
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  cudaGraphExec_t executable() const { return executable_; }
  bool isEdited() const { return isEdited_; }

  // Updates and disables nodes, as planned.
  void edit();

 private:
  // By operation: its own node in one graph, or that of the child graph which has it.
  using Nodes = std::map<size_t, cudaGraphNode_t>;

  cudaGraph_t build(bool isDraft, Nodes& nodes);
  cudaGraph_t buildChild(Range range, bool isDraft);
  Nodes fill(cudaGraph_t graph, Range range, bool isDraft, cudaGraphNode_t root = nullptr);
  void connect(cudaGraph_t graph, Range item, const Nodes& nodes, cudaGraphNode_t root) const;
  cudaGraphNode_t addNode(cudaGraph_t graph, size_t index, bool isDraft);
  std::optional<Range> childAt(size_t index, Range parent) const;
  void setNodes();

  Runner& runner_;
  const Program& program_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
  Nodes nodes_;
  bool isEdited_ = false;
};

}  // namespace tracecup::differential

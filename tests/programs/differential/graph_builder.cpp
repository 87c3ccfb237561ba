#include "programs/differential/graph_builder.h"

#include <algorithm>

#include "bench/native/harness.h"
#include "programs/differential/graph_plan.h"

namespace tracecup::differential {
namespace {

using bench::check;

// A placeholder has another grid, and writes where no operation does.
struct KernelCall {
  KernelCall(const Runner& runner, const Operation& kernel, size_t index, bool isDraft)
      : task(isDraft ? runner.taskOf({}, kMostOperations - 1) : runner.taskOf(kernel, index)),
        params{const_cast<void*>(functionOf(kernel)),
               kernel.blocks + (isDraft ? kernel.clusterSize : 0), kernel.threads,
               kernel.sharedBytes, &argument} {}

  Task task;
  void* argument = &task;
  cudaKernelNodeParams params;
};

void setAttributes(cudaGraphNode_t node, const Operation& kernel, bool isUrgent) {
  if (kernel.kind == Kind::kCluster) {
    cudaLaunchAttributeValue value{};
    value.clusterDim = {kernel.clusterSize, 1, 1};
    check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  }
  if (isUrgent) {
    cudaLaunchAttributeValue value{};
    int least = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &value.priority));
    check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
  }
}

cudaGraph_t addIfBody(cudaGraph_t graph) {
  cudaGraphNodeParams params{cudaGraphNodeTypeConditional};
  check(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
  params.conditional.type = cudaGraphCondTypeIf;
  params.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
  return params.conditional.phGraph_out[0];
}

std::vector<cudaGraphNode_t> sinksAmong(const std::map<size_t, cudaGraphNode_t>& nodes) {
  std::vector<cudaGraphNode_t> sinks;
  for (const auto& [index, node] : nodes) {
    size_t dependents = 0;
    check(cudaGraphNodeGetDependentNodes(node, nullptr, nullptr, &dependents));
    if (dependents == 0 && (sinks.empty() || sinks.back() != node)) sinks.push_back(node);
  }
  return sinks;
}

}  // namespace

GraphBuilder::GraphBuilder(Runner& runner, const Program& program)
    : runner_(runner), program_(program) {
  graph_ = build(program.graph->update != GraphPlan::Update::kNone, nodes_);
  const bool hasPriorities = std::ranges::count(program.urgent, true) != 0;
  check(cudaGraphInstantiateWithFlags(&executable_, graph_,
                                      hasPriorities ? cudaGraphInstantiateFlagUseNodePriority : 0));
}

GraphBuilder::~GraphBuilder() {
  cudaGraphExecDestroy(executable_);
  if (graph_ != nullptr) cudaGraphDestroy(graph_);
}

cudaGraph_t GraphBuilder::build(bool isDraft, Nodes& nodes) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  const GraphPlan::Frame frame = program_.graph->frame;
  if (frame != GraphPlan::Frame::kMemory) {
    nodes = fill(frame == GraphPlan::Frame::kIfBody ? addIfBody(graph) : graph, nodesOf(program_),
                 isDraft);
    return graph;
  }
  cudaMemAllocNodeParams memory{.bytesize = 4096};
  memory.poolProps.allocType = cudaMemAllocationTypePinned;
  memory.poolProps.location = {cudaMemLocationTypeDevice, 0};
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &memory));
  nodes = fill(graph, nodesOf(program_), isDraft, node);
  const std::vector<cudaGraphNode_t> sinks = sinksAmong(nodes);
  check(cudaGraphAddMemFreeNode(&node, graph, sinks.data(), sinks.size(), memory.dptr));
  return graph;
}

cudaGraph_t GraphBuilder::buildChild(Range range, bool isDraft) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  fill(graph, range, isDraft);
  return graph;
}

std::optional<Range> GraphBuilder::childAt(size_t index, Range parent) const {
  for (const Range& child : program_.graph->children) {
    if (child.begin == index && child.end <= parent.end &&
        child.end - child.begin < parent.end - parent.begin)
      return child;
  }
  return std::nullopt;
}

GraphBuilder::Nodes GraphBuilder::fill(cudaGraph_t graph, Range range, bool isDraft,
                                       cudaGraphNode_t root) {
  Nodes nodes;
  for (size_t i = range.begin; i < range.end;) {
    const std::optional<Range> child = childAt(i, range);
    cudaGraphNode_t node = nullptr;
    if (child) {
      cudaGraph_t inner = buildChild(*child, isDraft);
      check(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, inner));
      check(cudaGraphDestroy(inner));
    } else {
      node = addNode(graph, i, isDraft);
    }
    const Range item = child.value_or(Range{i, i + 1});
    for (; i < item.end; ++i) nodes[i] = node;
    connect(graph, item, nodes, root);
  }
  return nodes;
}

// An edge from outside this graph is its parent's to make.
void GraphBuilder::connect(cudaGraph_t graph, Range item, const Nodes& nodes,
                           cudaGraphNode_t root) const {
  cudaGraphNode_t node = nodes.at(item.begin);
  std::vector<cudaGraphNode_t> sources;
  cudaGraphEdgeData edge{};
  for (size_t i = item.begin; i < item.end; ++i) {
    const Operation& operation = program_.operations[i];
    for (const std::optional<size_t> other : {operation.previous, operation.awaited}) {
      if (!other || item.has(*other) || !nodes.contains(*other)) continue;
      if (std::ranges::count(sources, nodes.at(*other)) == 0) sources.push_back(nodes.at(*other));
      // Such a kernel has no other edge, and is in the same graph as its primary.
      if (operation.kind == Kind::kDependent)
        edge = {cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic};
    }
  }
  if (sources.empty() && root != nullptr) sources.push_back(root);
  for (cudaGraphNode_t source : sources)
    check(cudaGraphAddDependencies(graph, &source, &node, &edge, 1));
}

cudaGraphNode_t GraphBuilder::addNode(cudaGraph_t graph, size_t index, bool isDraft) {
  const Operation& operation = program_.operations[index];
  cudaGraphNode_t node = nullptr;
  if (isKernel(operation.kind)) {
    const KernelCall call(runner_, operation, index, isDraft);
    check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.params));
    setAttributes(node, operation, program_.urgent[operation.stream]);
    return node;
  }
  const auto [to, from] = runner_.targetAndSource(operation);
  const cudaMemsetParams memset{
      .dst = to, .value = 1, .elementSize = 1, .width = operation.bytes, .height = 1};
  check(from == nullptr ? cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &memset)
                        : cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, from,
                                                   operation.bytes, cudaMemcpyDefault));
  return node;
}

void GraphBuilder::setNodes() {
  const Range all = nodesOf(program_);
  for (size_t i = all.begin; i < all.end; ++i) {
    if (const std::optional<Range> child = childAt(i, all)) {
      cudaGraph_t inner = buildChild(*child, false);
      check(cudaGraphExecChildGraphNodeSetParams(executable_, nodes_.at(i), inner));
      check(cudaGraphDestroy(inner));
      i = child->end - 1;
    } else if (isKernel(program_.operations[i].kind)) {
      const KernelCall call(runner_, program_.operations[i], i, false);
      check(cudaGraphExecKernelNodeSetParams(executable_, nodes_.at(i), &call.params));
    }
  }
}

void GraphBuilder::edit() {
  if (program_.graph->update == GraphPlan::Update::kNodes) setNodes();
  if (program_.graph->update == GraphPlan::Update::kWhole) {
    Nodes unused;
    cudaGraph_t rebuilt = build(false, unused);
    cudaGraphExecUpdateResultInfo outcome{};
    check(cudaGraphExecUpdate(executable_, rebuilt, &outcome));
    check(cudaGraphDestroy(rebuilt));
  }
  for (const auto& [index, node] : nodes_)
    if (program_.operations[index].isDisabled) check(cudaGraphNodeSetEnabled(executable_, node, 0));
  // Frameworks destroy it, and other programs keep it.
  if (program_.seed % 2 == 0) check(cudaGraphDestroy(std::exchange(graph_, nullptr)));
  isEdited_ = true;
}

}  // namespace tracecup::differential

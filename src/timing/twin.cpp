#include "timing/twin.h"

namespace tracecup::timing {
namespace {

using driver::check;

constexpr unsigned kPublishingThreads = 256;

}  // namespace

Twin::Twin(ContextTimer& timer, unsigned long long flags)
    : timer_(timer),
      kernels_(timer.kernels()),
      flags_(flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) {
  if (kernels_ == nullptr) placeholder_ = timer.events().take();
}

Twin::~Twin() { timer_.events().giveBack(placeholder_); }

CUgraphNode Twin::addMark(CUgraph graph, uint32_t mark) {
  CUgraphNode node = nullptr;
  if (kernels_ == nullptr) {
    check(driver::cuGraphAddEventRecordNode(&node, graph, nullptr, 0, placeholder_));
    return node;
  }
  uint64_t* word = deviceStamps_->words() + mark;
  void* argument = &word;
  return addKernel(graph, oneBlock(kernels_->stamp, &argument));
}

CUDA_KERNEL_NODE_PARAMS Twin::publishTo(uint64_t* destination, uint32_t words) {
  publishFrom_ = deviceStamps_->words();
  publishTo_ = destination;
  publishWords_ = words;
  return oneBlock(kernels_->publish, publishArguments_.data(), kPublishingThreads);
}

Twin::Marked Twin::mark(const model::Blueprint& blueprint) {
  Marked marked{.graph = driver::cloneGraph(blueprint.graph())};
  CUgraph top = marked.graph.get();
  marked.nodes = blueprint.counterpartsIn(top);
  marked.isInOrder = marked.nodes == model::flatNodesOf(top);
  if (kernels_ != nullptr && !deviceStamps_)
    deviceStamps_ = std::make_shared<Arena::Block>(kernels_->deviceMemory, marked.nodes.size() + 1);
  model::Nodes roots = model::nodesOf(top);
  std::erase_if(roots, [](CUgraphNode node) { return !model::dependenciesOf(node).empty(); });

  marked.marks = {nullptr};
  marked.plan = std::make_shared<TwinPlan>(
      top, marked.nodes, [&](CUgraph graph, CUgraphNode after, uint32_t mark) {
        const bool waitsItself = kernels_ != nullptr && kernels_->stampsCanWait &&
                                 model::typeOf(after) == CU_GRAPH_NODE_TYPE_KERNEL;
        CUgraphNode added = marked.marks.emplace_back(addMark(graph, mark));
        if (!waitsItself) {
          for (CUgraphNode next : model::dependentsOf(after)) addEdge(graph, added, next);
        }
        addEdge(graph, after, added, waitsItself ? Edge::kAfterRelease : Edge::kAfterEnd);
        return !waitsItself;
      });
  marked.marks[TwinPlan::kFirstMark] = addMark(top, TwinPlan::kFirstMark);
  for (CUgraphNode root : roots) addEdge(top, marked.marks[TwinPlan::kFirstMark], root);

  // A launch costs the host over half a microsecond for each sink, so there is only one.
  const model::Nodes sinks = model::sinksOf(top);
  if (kernels_ != nullptr) {
    marked.last = addKernel(top, publishTo(nullptr, 0), sinks);
  } else {
    check(driver::cuGraphAddEmptyNode(&marked.last, top, sinks.data(), sinks.size()));
  }
  return marked;
}

void Twin::match(const model::Blueprint& blueprint) {
  Marked marked = mark(blueprint);
  // An update is several times cheaper, and pairs the nodes rightly if they were made in one order.
  CUgraphExecUpdateResultInfo outcome{};
  const bool mayUpdate = executable_ && marked.isInOrder && marked_.isInOrder;
  if (!mayUpdate ||
      driver::cuGraphExecUpdate(executable_.get(), marked.graph.get(), &outcome) != CUDA_SUCCESS) {
    executable_ = driver::instantiate(marked.graph.get(), flags_);
    marked_ = std::move(marked);
  }
  for (size_t index = 0; index < marked_.nodes.size(); ++index) {
    if (!blueprint.isEnabled(index)) setEnabled(index, false);
  }
}

void Twin::setParams(size_t index, CUgraphNodeParams params) {
  check(driver::cuGraphExecNodeSetParams(executable_.get(), marked_.nodes[index], &params));
}

void Twin::setEnabled(size_t index, bool enabled) {
  check(driver::cuGraphNodeSetEnabled(executable_.get(), marked_.nodes[index], enabled ? 1 : 0));
}

std::unique_ptr<TwinRun> Twin::launch(CUstream stream) {
  auto run = std::make_unique<TwinRun>(timer_, kernels_, marked_.plan, deviceStamps_);
  if (run->hasStamps()) {
    const CUDA_KERNEL_NODE_PARAMS publish = publishTo(run->stamps(), marked_.plan->markCount());
    check(driver::cuGraphExecKernelNodeSetParams(executable_.get(), marked_.last, &publish));
  }
  for (size_t mark = 0; mark < run->events().size(); ++mark) {
    check(driver::cuGraphExecEventRecordNodeSetEvent(executable_.get(), marked_.marks[mark],
                                                     run->events()[mark]));
  }
  check(driver::cuGraphLaunch(executable_.get(), stream));
  run->noteLaunch();
  return run;
}

}  // namespace tracecup::timing

#include "graph/instrumented_copy.h"

#include "graph/stamps/guards.h"

namespace tracecup::graph {
namespace {

using driver::check;

constexpr timing::Load kFullGpu{1U << 20U, 1U << 30U};

Style styleFor(const Topology& top, const timing::ContextTimer& timer) {
  const timing::OwnKernels* kernels = timer.kernels();
  // A graph of copies needs no SM, and must not wait for one.
  const bool hasEvents = kernels == nullptr || top.firstKernel() == nullptr;
  return {.hasEvents = hasEvents,
          .isInChain = hasEvents || mustSaveMemory(top, timer.context().device),
          .isOwn = true,
          .hasDependentLaunches = !hasEvents && kernels->hasDependentLaunches};
}

}  // namespace

InstrumentedCopy::Clone::Clone(const Snapshot& snapshot, bool expectsCrowd)
    : graph(driver::cloneGraph(snapshot.graph())),
      nodes(snapshot.counterpartsIn(graph.get())),
      isInOrder(nodes == flatNodesOf(graph.get())),
      topology(readTopology(graph.get())) {
  chooseGuards(topology, expectsCrowd ? kFullGpu : timing::Load{});
}

InstrumentedCopy::InstrumentedCopy(timing::ContextTimer& timer, const Snapshot& snapshot,
                                   const Options& options)
    : timer_(timer),
      kernels_(timer.kernels()),
      expectsCrowd_(options.expectsCrowd),
      clone_(snapshot, expectsCrowd_),
      style_(styleFor(clone_.topology, timer)),
      allowance_(clone_.topology, style_.isInChain, context().device, options.isSpeculative) {
  const std::vector<Layout> layouts = layOut(clone_.topology, style_);
  plan_ = std::make_shared<Plan>(layouts, clone_.nodes, context());
  if (style_.hasEvents) {
    CUevent event = nullptr;
    check(driver::cuEventCreate(&event, CU_EVENT_DEFAULT));
    placeholder_.reset(event);
  } else {
    stamps_.emplace(timer, plan_);
  }
  marks_ = addMarks(layouts);
  executable_ = driver::instantiate(clone_.graph.get(),
                                    options.flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  if (stamps_) stamps_->bind(executable_.get(), marks_);
}

bool InstrumentedCopy::suits(const timing::ContextTimer& timer) const {
  return &timer.owner() == &timer_ && timer_.kernels() == kernels_;
}

CUgraphNode InstrumentedCopy::addMark(const Layout& layout, uint32_t stamp) const {
  const uint32_t number = layout.firstStamp + stamp;
  if (stamps_) {
    return addStampNode(layout, stamp, *stamps_->paramsOf(number).get(),
                        plan_->stamps[number].context);
  }
  CUgraph graph = layout.graph->graph;
  CUgraphNode node = nullptr;
  check(number == plan_->publish
            ? driver::cuGraphAddEmptyNode(&node, graph, nullptr, 0)
            : driver::cuGraphAddEventRecordNode(&node, graph, nullptr, 0, placeholder_.get()));
  return node;
}

Nodes InstrumentedCopy::addMarks(std::span<const Layout> layouts) const {
  Nodes marks;
  for (const Layout& layout : layouts) {
    const Nodes own = addStamps(layout, [&](uint32_t stamp) { return addMark(layout, stamp); });
    marks.insert(marks.end(), own.begin(), own.end());
  }
  return marks;
}

// It is several times cheaper than a new copy, and needs no idle GPU.
bool InstrumentedCopy::update(const Snapshot& snapshot) {
  Clone next(snapshot, expectsCrowd_);
  // The driver pairs the nodes rightly if they were made in one order.
  bool fits =
      next.isInOrder && clone_.isInOrder && next.topology.signature == clone_.topology.signature;
  if (!fits) return false;
  // A spare guard is kept, or a program that switches between two sizes would build at each switch.
  forEachPair(next.topology, clone_.topology, [&](Topology::Node& node, const Topology::Node& old) {
    fits &= node.guard == Guard::kNone || old.guard != Guard::kNone;
    node.guard = old.guard;
  });
  if (!fits) return false;
  addMarks(layOut(next.topology, style_));
  CUgraphExecUpdateResultInfo outcome{};
  return driver::cuGraphExecUpdate(executable_.get(), next.graph.get(), &outcome) == CUDA_SUCCESS;
}

bool InstrumentedCopy::setParams(size_t index, CUgraphNodeParams params, const NodeParams& result) {
  const auto* kernel = std::get_if<KernelParams>(&result);
  // Setting a kernel's parameters moves it into the current context.
  const driver::InContext inContext(kernel != nullptr ? kernel->launch.ctx : context().handle);
  check(driver::cuGraphExecNodeSetParams(executable_.get(), clone_.nodes[index], &params));
  if (kernel == nullptr) return true;
  const Plan::Work& work = plan_->work[plan_->places[index]];
  return work.overlaps || work.marks.wait != Layout::Wait::kNot ||
         !timing::ContextTimer::of(*kernel->context()).occupancy().mayFillGpu(kernel->footprint());
}

void InstrumentedCopy::setEnabled(size_t index, bool enabled) {
  check(driver::cuGraphNodeSetEnabled(executable_.get(), clone_.nodes[index], enabled ? 1 : 0));
}

void InstrumentedCopy::fitTo(size_t index, const NodeParams& params) const {
  if (stamps_) stamps_->fitTo(index, params);
}

std::unique_ptr<Run> InstrumentedCopy::launch(CUstream stream) {
  if (stamps_) return stamps_->launch(stream);
  std::unique_ptr<Run> run;
  {
    const driver::InContext inContext(context().handle);
    run = std::make_unique<Run>(timer_, plan_);
  }
  for (size_t mark = 0; mark < marks_.size(); ++mark) {
    if (mark == plan_->publish) continue;
    check(driver::cuGraphExecEventRecordNodeSetEvent(executable_.get(), marks_[mark],
                                                     run->events()[mark]));
  }
  check(driver::cuGraphLaunch(executable_.get(), stream));
  run->noteLaunch();
  return run;
}

}  // namespace tracecup::graph

#include "graph/stamps/stamps.h"

#include <algorithm>

#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::graph {
namespace {

using driver::check;
using Role = Layout::Role;

uint64_t addressOf(const uint64_t* words) { return reinterpret_cast<uint64_t>(words); }

timing::Footprint oneThreadForEachOf(uint64_t words) {
  constexpr uint32_t kThreads = timing::GraphKernels::kThreads;
  return {(words + kThreads - 1) / kThreads, kThreads};
}

// The kernels that wait for it must not wait behind others' work.
int priorityOf(const Layout& layout, uint32_t stamp) {
  const Topology& graph = *layout.graph;
  const Layout::Stamp& own = layout.stamps[stamp];
  const bool isBefore = own.role == Role::kFootprint || own.role == Role::kOverlap;
  const KernelParams* kernel = isBefore ? graph.nodes[own.position].kernel() : nullptr;
  return kernel != nullptr ? kernel->priority : graph.highestPriority;
}

// A kernel node belongs to the context that is current when its parameters are set.
template <typename Use>
void inContext(CUcontext context, const Use& use) {
  CUcontext current = nullptr;
  std::optional<driver::InContext> scope;
  if (driver::cuCtxGetCurrent(&current) != CUDA_SUCCESS || current != context)
    check(scope.emplace(context).status());
  check(use());
}

timing::OwnKernels& kernelsOf(const timing::ContextTimer& timer) {
  timing::OwnKernels* kernels = timer.kernels();
  if (kernels == nullptr) throw driver::Error(CUDA_ERROR_NOT_FOUND);
  return *kernels;
}

}  // namespace

StampParams::StampParams(CUfunction function, const timing::Footprint& shape,
                         const Arguments& arguments)
    : arguments_(arguments), params_{function,
                                     static_cast<unsigned>(shape.blocks),
                                     1,
                                     1,
                                     shape.threads,
                                     1,
                                     1,
                                     shape.sharedBytes,
                                     pointers_.data()} {
  for (size_t i = 0; i < pointers_.size(); ++i) pointers_[i] = &arguments_[i];
}

CUgraphNode addStampNode(const Layout& layout, uint32_t stamp,
                         const CUDA_KERNEL_NODE_PARAMS& params, CUcontext context) {
  CUgraphNode node = nullptr;
  inContext(context, [&] {
    return driver::cuGraphAddKernelNode(&node, layout.graph->graph, nullptr, 0, &params);
  });
  CUlaunchAttributeValue value{};
  value.priority = priorityOf(layout, stamp);
  // It matters only to an executable that uses its nodes' priorities.
  if (value.priority != 0)
    driver::cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value);
  return node;
}

Stamps::Stamps(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan)
    : timer_(timer),
      kernels_(kernelsOf(timer)),
      plan_(std::move(plan)),
      log_(plan_->hasConditionals() ? &kernels_.turnLog() : nullptr),
      words_(
          std::make_shared<timing::Arena::Block>(kernels_.deviceMemory, plan_->stamps.size() + 1)) {
  if (!progressIsWanted()) return;
  mirror_ = std::make_shared<timing::Arena::Block>(kernels_.pinnedMemory, plan_->stamps.size());
  std::fill_n(mirror_->words(), plan_->stamps.size(), 0);
}

StampParams Stamps::paramsOf(uint32_t stamp, const timing::Footprint& shape) const {
  const Plan::Stamp& own = plan_->stamps[stamp];
  const uint64_t word = addressOf(words_->words() + stamp);
  const uint64_t counter = log_ != nullptr ? addressOf(log_->counter.words()) : 0;
  const uint64_t mirror = mirror_ ? addressOf(mirror_->words() + stamp) : 0;
  const uint64_t count = plan_->stamps.size();
  const timing::GraphKernels& kernels = kernels_.forGraphs;
  if (own.role == Role::kPublish) return publishTo(nullptr);
  if (own.role == Role::kBegin) {
    return {kernels.begin,
            log_ != nullptr ? oneThreadForEachOf(count + 1) : timing::Footprint{1, 1},
            {word, count, counter, 0, mirror}};
  }
  if (own.scope != 0)
    return {kernels.stamp, shape, {word, 0, counter, addressOf(log_->ring.words()), mirror}};
  CUfunction fitting =
      own.role == Role::kFootprint ? kernels_.footprintStampFor(shape.registers) : nullptr;
  return {fitting != nullptr ? fitting : kernels.stamp,
          shape,
          {word, own.followsClosely ? 1U : 0U, 0, 0, mirror}};
}

StampParams Stamps::publishTo(uint64_t* destination) const {
  const uint64_t words = plan_->stamps.size() + 1;
  return {kernels_.forGraphs.publish,
          oneThreadForEachOf(words + 1),
          {destination != nullptr ? addressOf(words_->words()) : 0, words,
           log_ != nullptr ? addressOf(log_->counter.words()) : 0, addressOf(destination)}};
}

void Stamps::bind(CUgraphExec executable, Nodes nodes) {
  executable_ = executable;
  nodes_ = std::move(nodes);
}

void Stamps::set(uint32_t stamp, const StampParams& params) const {
  inContext(plan_->stamps[stamp].context, [&] {
    return driver::cuGraphExecKernelNodeSetParams(executable_, nodes_[stamp], params.get());
  });
}

void Stamps::enableAll() const {
  for (uint32_t stamp = 0; stamp < nodes_.size(); ++stamp) {
    set(stamp, paramsOf(stamp));
    check(driver::cuGraphNodeSetEnabled(executable_, nodes_[stamp], 1));
  }
}

void Stamps::fitTo(size_t index, const NodeParams& params) const {
  const uint32_t place = plan_->places[index];
  const uint32_t stamp = place != kNone ? plan_->work[place].marks.start : kNone;
  if (stamp == kNone || plan_->stamps[stamp].role != Role::kFootprint) return;
  const auto* kernel = std::get_if<KernelParams>(&params);
  timing::Footprint shape = kernel != nullptr ? kernel->footprint() : timing::Footprint{1, 1};
  shape.blocks = 1;
  set(stamp, paramsOf(stamp, shape));
}

std::unique_ptr<Run> Stamps::launch(CUstream stream) const {
  auto run = std::make_unique<Run>(timer_, plan_, kernels_.pinnedMemory, words_, mirror_, log_);
  set(plan_->publish, publishTo(run->published()));
  check(driver::cuGraphLaunch(executable_, stream));
  run->noteLaunch();
  return run;
}

}  // namespace tracecup::graph

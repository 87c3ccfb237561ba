#include "graph/copied_executable.h"

#include <utility>

namespace tracecup::graph {
namespace {

constinit std::atomic<uint64_t> currentProfile = 0;

// Footprint stamps cost a microsecond each. Two crowded launches in a row bring them, and so many
// others take them away.
constexpr int kMostCrowding = 16;

}  // namespace

CopiedExecutable::CopiedExecutable(CUgraphExec handle, SourceNodes source, unsigned long long flags)
    : Executable(handle, std::move(source)), flags_(flags), snapshot_(this->source()) {}

CopiedExecutable::~CopiedExecutable() {
  const driver::RelaxedCapture relaxed;
  abandon();
}

void CopiedExecutable::abandon() {
  forgetReportedGraph();
  copy_.reset();
  snapshot_.reset();
  noted_ = {};
  adopted_.reset();
}

bool CopiedExecutable::releaseMemory(const model::Context* context) {
  const std::lock_guard lock(mutex());
  if (context != nullptr) order_.forgetIn(*context);
  // A copy's stamps may be in any green context of its own.
  if (!copy_ || (context != nullptr && &context->owner() != &copy_->context())) return false;
  copy_.reset();
  return true;
}

std::optional<Executable::ReportedGraph> CopiedExecutable::makeReportedGraph() {
  snapshot_->applySavedKernels();
  const Nodes& nodes = snapshot_->nodes();
  if (!std::exchange(reportedGraphIsKnown_, true)) {
    std::vector<CUgraphNodeType> types;
    types.reserve(nodes.size());
    for (CUgraphNode node : nodes) types.push_back(typeOf(node));
    learnReportedGraph(snapshot_->graph(), id(), nodes, source().numbers(), types);
  }
  return ReportedGraph{snapshot_->graph(), nodes, source().nodes(), &*snapshot_};
}

void CopiedExecutable::forgetReportedGraph() {
  if (std::exchange(reportedGraphIsKnown_, false)) forgetGraph(snapshot_->graph());
}

NodeParams CopiedExecutable::paramsAt(size_t index) const {
  CUgraphNode node = snapshot_->nodes()[index];
  return paramsOf(node, typeOf(node));
}

template <typename Change>
void CopiedExecutable::passToCopy(Change change) try {
  if (copy_ && !change(*copy_)) copy_.reset();
} catch (const driver::Error&) {
  copy_.reset();  // The next traced launch makes another.
}

void CopiedExecutable::applyParams(size_t index, const CUgraphNodeParams& params) {
  const bool isChild = params.type == CU_GRAPH_NODE_TYPE_GRAPH;
  // Setting parameters is as safe beside a capture as the program's own call was.
  std::optional<driver::RelaxedCapture> relaxed;
  if (copy_ || isChild) relaxed.emplace();
  if (isChild) {
    forgetReportedGraph();
    copyIsStale_ = true;
  }
  // A callback may read the node, and a copy means that it will be read soon.
  if (copy_ || reportedGraphIsKnown_ || !snapshot_->saveKernel(index, params))
    snapshot_->setParams(index, params);
  if (copyIsStale_) return;
  passToCopy(
      [&](InstrumentedCopy& copy) { return copy.setParams(index, params, paramsAt(index)); });
}

void CopiedExecutable::applyEnabled(size_t index) {
  passToCopy([&](InstrumentedCopy& copy) {
    copy.setEnabled(index, source().isEnabled(index));
    return true;
  });
}

void CopiedExecutable::disableInCopy() {
  for (size_t index = 0; index < source().size(); ++index) {
    if (!source().isEnabled(index)) applyEnabled(index);
  }
}

void CopiedExecutable::releaseModule(model::ModuleHandle module) {
  const std::lock_guard lock(mutex());
  follow([&] {
    catchUpLocked();
    snapshot_->release(module);
  });
}

bool CopiedExecutable::update(CUgraph graph, const Proceed& proceed) {
  prepareForUpdate(handle(), graph);
  if (!Executable::update(graph, proceed)) return false;
  deferSnapshot(graph, shared_from_this());
  return true;
}

void CopiedExecutable::noteSource(GraphVersion source) {
  const std::lock_guard lock(mutex());
  const driver::RelaxedCapture relaxed;
  // Nodes keep the places that they have in the instantiated graph, so that one is never skipped.
  if (snapshot_ && snapshot_->graph() == nullptr) follow([&] { catchUpLocked(); });
  if (snapshot_) noted_ = source;
  adopted_.reset();
}

void CopiedExecutable::catchUp() {
  const std::lock_guard lock(mutex());
  follow([&] { catchUpLocked(); });
}

void CopiedExecutable::catchUpLocked() {
  if (noted_.graph == nullptr) return;
  const driver::RelaxedCapture relaxed;
  forgetReportedGraph();
  snapshot_->replace(std::exchange(noted_, {}));
  copyIsStale_ = true;
  adopted_.reset();
}

bool CopiedExecutable::adopt(CUgraph graph) {
  const std::lock_guard lock(mutex());
  if (noted_.graph != graph) return false;
  adopted_.reset(graph);
  noted_.revision = 0;
  return true;
}

Executable::Need CopiedExecutable::findNeed(timing::ContextTimer& timer) {
  if (copy_ && !copy_->suits(timer)) copy_.reset();
  if (copy_) catchUpLocked();
  if (copy_ && std::exchange(copyIsStale_, false)) {
    const driver::InContext inContext(copy_->context().handle);
    snapshot_->applySavedKernels();
    passToCopy([&](InstrumentedCopy& copy) { return copy.update(*snapshot_); });
    disableInCopy();
    noteAllChanged();
  }
  if (!copy_) return Need::kAnyTimes;
  return copy_->expectsCrowd() == expectsCrowd_ ? Need::kNothing : Need::kBetterTimes;
}

void CopiedExecutable::build(timing::ContextTimer& idle, bool isSpeculative) try {
  if (!nodesAreTraced() || findNeed(idle) == Need::kNothing) return;
  catchUpLocked();
  snapshot_->applySavedKernels();
  copy_ = std::make_unique<InstrumentedCopy>(
      idle, *snapshot_, InstrumentedCopy::Options{flags_, expectsCrowd_, isSpeculative});
  copyIsStale_ = false;
  disableInCopy();
  noteAllChanged();
} catch (const Allowance::Exceeded& refusal) {
  throw NotNow(refusal.what());
}

std::unique_ptr<Run> CopiedExecutable::launchWithMarks(const Launch& launch) {
  crowding_ = std::clamp(crowding_ + (launch.isCrowded ? kMostCrowding / 2 : -1), 0, kMostCrowding);
  expectsCrowd_ = crowding_ == kMostCrowding || (expectsCrowd_ && crowding_ != 0);
  if (findNeed(launch.timer) == Need::kAnyTimes) {
    throw NotNow(
        "its GPU has not been idle since it was first traced; synchronise the device once");
  }
  describeChanges(
      launch, [&](size_t index) { return paramsAt(index); },
      [&](size_t index, const NodeParams& params) { copy_->fitTo(index, params); });
  order_.beforeCopy(handle(), launch.stream, launch.timer.context());
  launch.begin();
  std::unique_ptr<Run> run = copy_->launch(launch.stream);
  order_.afterCopy(launch.stream);
  return run;
}

void CopiedExecutable::beforeOwnLaunch(CUstream stream) {
  const std::lock_guard lock(mutex());
  order_.beforeOriginal(stream);
}

void beginNodeTracing() {
  static constinit uint64_t last = 0;
  if (currentProfile == 0) currentProfile = ++last;
}

void endNodeTracing() { currentProfile = 0; }

bool nodesAreTraced() { return currentProfile != 0; }

uint64_t profileOfNodes() { return currentProfile; }

}  // namespace tracecup::graph

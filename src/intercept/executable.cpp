#include "intercept/executable.h"

#include <utility>

#include "activity/stall.h"
#include "base/diagnostics.h"
#include "base/format.h"
#include "base/settings.h"
#include "driver/scopes.h"
#include "intercept/gates.h"
#include "intercept/node_record.h"
#include "model/graph.h"

namespace tracecup::intercept {
namespace {

std::string whyNotCloned(const driver::Error& error) {
  if (error.result() != CUDA_ERROR_NOT_SUPPORTED)
    return formatted("it could not be cloned ({})", error.what());
  return "it has conditional, memory or device-updatable nodes";
}

}  // namespace

Executable::Executable(CUgraphExec handle) : handle_(handle), id_(model::graphIdOf(handle)) {}

Executable::Executable(CUgraphExec handle, CUgraph source, unsigned long long flags)
    : Executable(handle) {
  flags_ = flags;
  if (!clonesGraphs()) {
    obstacle_ = "TRACECUP_CLONE_GRAPHS is 0";
  } else if (graphUpdatesAreUnwatched) {
    obstacle_ = "updates to it could not be seen";
  } else if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
    obstacle_ = "it can be launched from the device";
  } else {
    try {
      const driver::RelaxedCapture relaxed;
      blueprint_.emplace(source);
    } catch (const driver::Error& error) {
      obstacle_ = whyNotCloned(error);
    }
  }
}

Executable::~Executable() { giveUp({}); }

bool Executable::dropTwin() {
  const std::lock_guard lock(mutex_);
  const bool hadTwin = twin_.has_value();
  twin_.reset();
  return hadTwin;
}

void Executable::dropTwinIn(const model::Context& context) {
  const std::lock_guard lock(mutex_);
  if (twin_ && &twin_->context() == &context) twin_.reset();
  order_.forgetIn(context);
}

void Executable::stopFollowing(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (blueprint_) giveUp(cause);
}

void Executable::giveUp(const std::string& cause) {
  const driver::RelaxedCapture relaxed;
  forgetStandIn();
  twin_.reset();
  blueprint_.reset();
  noted_ = {};
  adopted_.reset();
  obstacle_ = cause;
}

const model::Blueprint* Executable::standIn() {
  const std::lock_guard lock(mutex_);
  catchUpLocked();
  if (!blueprint_) {
    warn(formatted("the nodes of an executable graph have no callbacks, because {}", obstacle_));
    return nullptr;
  }
  if (!std::exchange(standInIsKnown_, true))
    model::learnStandIn(blueprint_->graph(), id_, blueprint_->nodes(), blueprint_->numbers());
  return &*blueprint_;
}

void Executable::forgetStandIn() {
  if (std::exchange(standInIsKnown_, false)) model::forgetGraph(blueprint_->graph());
}

template <typename Change>
void Executable::follow(Change change) try {
  if (blueprint_) change();
} catch (const driver::Error& error) {
  giveUp(blueprint_->graph() == nullptr
             ? whyNotCloned(error)
             : formatted("an update could not be copied ({})", error.what()));
} catch (const std::exception& error) {
  giveUp(error.what());
}

template <typename Change>
void Executable::passToTwin(Change change) try {
  if (twin_) change(*twin_);
} catch (const driver::Error&) {
  twin_.reset();  // The next traced launch makes another.
}

std::optional<size_t> Executable::setParams(CUgraphNode sourceNode,
                                            const CUgraphNodeParams& params) {
  const std::lock_guard lock(mutex_);
  catchUpLocked();
  std::optional<size_t> known;
  follow([&] {
    const size_t index = blueprint_->indexOf(sourceNode);
    // Setting parameters is as safe beside a capture as the program's own call was.
    std::optional<driver::RelaxedCapture> relaxed;
    if (twin_ || params.type == CU_GRAPH_NODE_TYPE_GRAPH) relaxed.emplace();
    if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      forgetStandIn();
      twinIsStale_ = true;
    }
    // A callback may read the node, and a twin means that it will be read soon.
    if (twin_ || graphsAreWatched || !blueprint_->saveKernel(index, params))
      blueprint_->setParams(index, params);
    if (twin_ && !twinIsStale_) {
      anyChanged_ = changed_[index] = true;
      passToTwin([&](timing::Twin& twin) { twin.setParams(index, params); });
    }
    known = index;
  });
  return known;
}

void Executable::setEnabled(CUgraphNode sourceNode, bool enabled) {
  const std::lock_guard lock(mutex_);
  const driver::RelaxedCapture relaxed;
  catchUpLocked();
  follow([&] {
    const size_t index = blueprint_->indexOf(sourceNode);
    blueprint_->setEnabled(index, enabled);
    if (twin_) anyChanged_ = changed_[index] = true;
    passToTwin([&](timing::Twin& twin) { twin.setEnabled(index, enabled); });
  });
}

void Executable::release(model::ModuleHandle module) {
  const std::lock_guard lock(mutex_);
  catchUpLocked();
  follow([&] { blueprint_->release(module); });
}

void Executable::replace(model::GraphVersion source) {
  const std::lock_guard lock(mutex_);
  const driver::RelaxedCapture relaxed;
  // Nodes keep the places that they have in the instantiated graph, so that one is never skipped.
  if (blueprint_ && blueprint_->graph() == nullptr) catchUpLocked();
  if (blueprint_) noted_ = source;
  adopted_.reset();
}

void Executable::catchUp() {
  const std::lock_guard lock(mutex_);
  catchUpLocked();
}

void Executable::catchUpLocked() {
  if (noted_.graph == nullptr) return;
  const driver::RelaxedCapture relaxed;
  follow([&] {
    forgetStandIn();
    blueprint_->replace(std::exchange(noted_, {}));
    if (graphsAreWatched) blueprint_->applySavedKernels();
    twinIsStale_ = true;
  });
  adopted_.reset();
}

bool Executable::adopt(CUgraph graph) {
  const std::lock_guard lock(mutex_);
  if (noted_.graph != graph) return false;
  adopted_.reset(graph);
  noted_.edition = 0;
  return true;
}

void Executable::describeChangedNodes(const model::Context& context) {
  auto records = records_ ? std::make_shared<activity::NodeRecords>(*records_)
                          : std::make_shared<activity::NodeRecords>(changed_.size());
  for (size_t index = 0; index < changed_.size(); ++index) {
    if (!changed_[index]) continue;
    const uint64_t id = model::nodeId(id_, blueprint_->numbers()[index]);
    (*records)[index] = blueprint_->isEnabled(index)
                            ? nodeRecord(blueprint_->nodes()[index], id, context)
                            : nullptr;
    changed_[index] = false;
  }
  records_ = std::move(records);
  anyChanged_ = false;
}

void Executable::prepareTwin(timing::ContextTimer& timer) try {
  if (!twin_ || !twin_->suits(timer)) {
    twin_.emplace(timer, flags_);
    twinIsStale_ = true;
  }
  blueprint_->applySavedKernels();
  if (twinIsStale_) changed_.assign(blueprint_->nodes().size(), true);
  if (twinIsStale_ || anyChanged_) describeChangedNodes(timer.context());
  if (std::exchange(twinIsStale_, false)) twin_->match(*blueprint_);
} catch (const driver::Error& error) {
  giveUp(formatted("no timed copy of it could be made ({})", error.what()));
} catch (const std::exception& error) {
  giveUp(error.what());
}

void Executable::awaitTwin(CUstream stream) {
  const std::lock_guard lock(mutex_);
  order_.beforeOriginal(stream);
}

std::unique_ptr<activity::GraphNodes> Executable::launchTwin(timing::ContextTimer& timer,
                                                             CUstream stream,
                                                             const std::function<void()>& begin) {
  const std::lock_guard lock(mutex_);
  const driver::InContext inContext(timer.context().handle);
  {
    const activity::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
    catchUpLocked();
    if (blueprint_) prepareTwin(timer);
  }
  std::string cause = obstacle_;
  try {
    if (blueprint_) {
      // Made first: once the twin is launched, nothing may fail.
      auto nodes = std::make_unique<activity::GraphNodes>();
      nodes->records = records_;
      order_.beforeTwin(handle_, stream, timer.context());
      begin();
      nodes->run = twin_->launch(stream);
      order_.afterTwin(stream);
      return nodes;
    }
  } catch (const driver::Error& error) {
    cause = formatted("its timed copy could not be launched ({})", error.what());
  }
  warn(formatted("a graph is timed as a whole, and its nodes have no records, because {}", cause));
  return nullptr;
}

}  // namespace tracecup::intercept

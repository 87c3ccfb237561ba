#include "graph/instantiation.h"

#include "base/settings.h"
#include "base/text/format.h"
#include "graph/budget.h"
#include "graph/copied_executable.h"
#include "graph/deferred_snapshot.h"
#include "graph/stamped_executable.h"
#include "graph/stamps/embedding.h"

namespace tracecup::graph {
namespace {

constinit std::atomic<bool> updatesAreUnwatched = false;

std::optional<std::string> obstacleOf(unsigned long long flags) {
  if (!clonesGraphs()) return "TRACECUP_CLONE_GRAPHS is 0";
  if (updatesAreUnwatched) return "updates to it could not be seen";
  // No call would show a launch for which the stamps must be switched.
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    return "it can be launched from the device";
  return std::nullopt;
}

}  // namespace

Instantiation::Instantiation(CUgraph source, unsigned long long flags)
    : source_(source), flags_(flags), obstacle_(obstacleOf(flags)) {
  const driver::RelaxedCapture relaxed;
  try {
    if (!obstacle_) nodes_ = flatNodesOf(source);
    if (!obstacle_ && !areClonable(nodes_)) embed();
    if (!obstacle_ && layouts_.empty() && hasStampsForGood(source))
      obstacle_ = "stamps from an earlier instantiation could not be removed from it";
  } catch (const driver::Error& error) {
    obstacle_ = formatted("it could not be read or given stamps ({})", error.what());
  } catch (const std::runtime_error& error) {
    obstacle_ = error.what();
  }
  if (obstacle_) removeStampsFrom(source);
}

void Instantiation::embed() {
  // The calls that came with edge data would show the stamps, and this build cannot answer them.
  if (!TRACECUP_HAS(CUgraphEdgeData))
    throw std::runtime_error("it cannot be cloned, and tracecup was built for CUDA before 12.3");
  if (!isTopLevel(source_))
    throw std::runtime_error("it cannot be cloned, and its graph is older than tracecup");
  topology_ = std::make_unique<Topology>(readTopology(source_));
  const Topology::Node* first = topology_->firstKernel();
  context_ = first != nullptr ? first->kernel()->context() : model::currentContext();
  Topology::forEachNode(*topology_, [&](const Topology::Node& node) {
    if (node.kernel() != nullptr && node.kernel()->context() != context_)
      throw std::runtime_error("it cannot be cloned, and has kernels in several contexts");
  });
  hadStamps_ = !hiddenStampsIn(source_).empty();
  // Its stamps could not be withdrawn, and all graphs of its shape must have them or none.
  if (!hadStamps_ && topology_->hasMemoryNodes()) {
    if (first == nullptr) throw std::runtime_error("it has memory nodes and no kernel");
    const driver::InContext inContext(context_->handle);
    requireRoomFor(*topology_);
  }
  chooseGuardsToEmbed(*topology_);
  layouts_ = embedStamps(*topology_);
}

CUresult Instantiation::disableStamps(CUgraphExec handle) const {
  const driver::RelaxedCapture relaxed;
  CUresult result = CUDA_SUCCESS;
  // The program's call fails if this does, so it is tried twice.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      for (CUgraphNode node : hiddenStampsIn(source_))
        driver::check(driver::cuGraphNodeSetEnabled(handle, node, 0));
      return CUDA_SUCCESS;
    } catch (const driver::Error& error) {
      result = error.result();
    } catch (const std::bad_alloc&) {
      result = CUDA_ERROR_OUT_OF_MEMORY;
    }
  }
  driver::cuGraphExecDestroy(handle);
  return result;
}

bool Instantiation::withdrawStamps() {
  // Stamps that were there already may be another executable's, which is then why this one failed.
  if (hadStamps_ || layouts_.empty()) return false;
  layouts_.clear();
  obstacle_ = "it could not be instantiated with stamps";
  return removeStampsFrom(source_);
}

std::shared_ptr<Executable> Instantiation::finish(CUgraphExec handle) {
  learnNewGraph(handle);
  if (obstacle_) return std::make_shared<Executable>(handle, *obstacle_);
  const driver::RelaxedCapture relaxed;
  SourceNodes nodes(source_, std::move(nodes_));
  if (!layouts_.empty()) {
    return std::make_shared<StampedExecutable>(handle, std::move(nodes), std::move(topology_),
                                               layouts_, *context_);
  }
  auto executable = std::make_shared<CopiedExecutable>(handle, std::move(nodes), flags_);
  deferSnapshot(source_, executable);
  return executable;
}

void noteUnpatchedGraphFunction() { updatesAreUnwatched = true; }

}  // namespace tracecup::graph

#include "intercept/graph_loan.h"

#include "base/per_process.h"
#include "intercept/capture.h"
#include "model/graph.h"

namespace tracecup::intercept {
namespace {

// So that calls need no lock while nothing is lent.
constinit std::atomic<CUgraph> lentGraph = nullptr;
// Counts the calls that may have changed more of any graph than its kernels' parameters.
constinit std::atomic<uint64_t> graphEdition = 1;

struct GraphLoan {
  void end() {
    if (const auto executable = std::exchange(borrower, {}).lock()) executable->catchUp();
    // Last, so that other threads wait until the graph has been read.
    lentGraph = nullptr;
  }

  std::mutex mutex;
  std::weak_ptr<Executable> borrower;
};

}  // namespace

GraphUse graphUseOf(const ApiFunction& function) {
  if (function.isNamed({"cuGraphics", "cuGraphLaunch", "cuGraphUpload", "cuGraphCreate",
                        "cuGraphExecDestroy", "cuGraphExecUpdate"}) ||
      function.plainId == CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy)
    return GraphUse::kNone;
  if (function.isNamed({"cuGraphExec", "cuGraphInstantiate", "cuGraphKernelNodeSetParams",
                        "cuGraphNodeSetEnabled"}) ||
      (function.isNamed({"cuGraph"}) && function.isGetter()))
    return GraphUse::kKeepsShape;
  const bool changes = function.isNamed({"cuGraph", "cuStreamBeginCaptureToGraph", "cuModuleUnload",
                                         "cuLibraryUnload", "cuCtxDestroy", "cuGreenCtxDestroy",
                                         "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease"});
  return changes ? GraphUse::kAnyChange : GraphUse::kNone;
}

void prepareFor(GraphUse use) {
  if (lentGraph != nullptr) {
    GraphLoan& loan = perProcess<GraphLoan>();
    const std::lock_guard lock(loan.mutex);
    loan.end();
  }
  if (use == GraphUse::kAnyChange) ++graphEdition;
}

void prepareForUpdate(CUgraphExec executable, CUgraph graph) {
  GraphLoan& loan = perProcess<GraphLoan>();
  const std::lock_guard lock(loan.mutex);
  // The executable's own loan of another graph is needed only if the update fails.
  const auto borrower = loan.borrower.lock();
  if (borrower == nullptr || borrower->handle() != executable || lentGraph == graph ||
      !model::isTopLevel(graph))
    loan.end();
}

void lend(CUgraph graph, const std::shared_ptr<Executable>& borrower) {
  GraphLoan& loan = perProcess<GraphLoan>();
  const std::lock_guard lock(loan.mutex);
  if (loan.borrower.lock() != borrower) loan.end();
  // A capture changes its graph, and a parent destroys its child, with no call that names it.
  const bool isWatched = !anyCaptureIsUnderWay() && model::isTopLevel(graph);
  borrower->replace({graph, isWatched ? graphEdition.load() : 0});
  loan.borrower = borrower;
  lentGraph = graph;
  if (!isWatched) loan.end();
}

bool leaveToBorrower(CUgraph graph) {
  ++graphEdition;
  if (graph == nullptr || lentGraph != graph) return false;
  GraphLoan& loan = perProcess<GraphLoan>();
  const std::lock_guard lock(loan.mutex);
  if (lentGraph != graph) return false;
  const auto borrower = std::exchange(loan.borrower, {}).lock();
  lentGraph = nullptr;
  return borrower != nullptr && borrower->adopt(graph);
}

}  // namespace tracecup::intercept

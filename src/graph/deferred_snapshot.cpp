#include "graph/deferred_snapshot.h"

#include "base/per_process.h"
#include "graph/structure/ids.h"
#include "model/stream.h"

namespace tracecup::graph {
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
  std::weak_ptr<CopiedExecutable> borrower;
};

}  // namespace

void prepareForGraphCall(bool keepsShape) {
  if (lentGraph != nullptr) {
    GraphLoan& loan = perProcess<GraphLoan>();
    const std::lock_guard lock(loan.mutex);
    loan.end();
  }
  if (!keepsShape) ++graphEdition;
}

void prepareForUpdate(CUgraphExec executable, CUgraph graph) {
  GraphLoan& loan = perProcess<GraphLoan>();
  const std::lock_guard lock(loan.mutex);
  // The executable's own loan of another graph is needed only if the update fails.
  const auto borrower = loan.borrower.lock();
  if (borrower == nullptr || borrower->handle() != executable || lentGraph == graph ||
      !isTopLevel(graph))
    loan.end();
}

void lend(CUgraph graph, const std::shared_ptr<CopiedExecutable>& borrower) {
  GraphLoan& loan = perProcess<GraphLoan>();
  const std::lock_guard lock(loan.mutex);
  if (loan.borrower.lock() != borrower) loan.end();
  // A capture changes its graph, and a parent destroys its child, with no call that names it.
  const bool isWatched = model::capturesUnderWay == 0 && isTopLevel(graph);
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

}  // namespace tracecup::graph

// The part that launches, copies, memsets and graphs share: time the call's work, and send its
// record to the clients that want it.
#pragma once

#include <array>
#include <cstdint>

#include "dispatch/api_call.h"
#include "records/gpu_work.h"
#include "records/graph_nodes.h"
#include "timing/operation_timer.h"

namespace tracecup::intercept {

// Runs a call whose work gets no record. True if it succeeded.
bool submitUntimed(ApiCall& call, CUstream stream);

// Construct it just before the call, and call finish() as soon as the call has succeeded.
class Submission {
 public:
  Submission(const ApiCall& call, CUstream stream, const timing::Work& work);
  // For a caller that begins the bracket itself, if that is open.
  Submission(const ApiCall& call, CUstream stream);
  ~Submission();
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // Whether any client wants a graph's nodes. If none does, one that asks during the launch gets no
  // record of it.
  bool askForNodes();

  // False if the call ran nothing, as in a stream capture. Then there is nothing to report.
  bool finish();

  timing::Bracket& bracket() { return bracket_; }
  const model::Context& context() const { return *bracket_.stream().context; }

  // Fills in the ids. A call that submits several operations reports each with its share.
  void report(const activity::GpuRecord& record, activity::Share share = {},
              std::unique_ptr<activity::GraphNodes> nodes = nullptr);

 private:
  const ApiCall& call_;
  CUstream stream_;
  // Before the bracket, which should not time a client's clock.
  std::array<uint64_t, kMaxClients> callStarts_;
  timing::Bracket bracket_;
  timing::Operation* operation_ = nullptr;
  bool nodesAreWanted_ = false;
};

}  // namespace tracecup::intercept

// The part that launches, copies, memsets and graphs share: time the call's work, and send its
// record to the clients that want it.
#pragma once

#include <array>
#include <cstdint>

#include "dispatch/api_call.h"
#include "records/gpu_work.h"
#include "records/graph_nodes.h"
#include "timing/operation_timer.h"

namespace tracecup::cuda {

// Runs a call whose work gets no record. True if it succeeded.
bool submitUntimed(dispatch::ApiCall& call, CUstream stream);

// Construct it just before the call, and call finish() as soon as the call has succeeded.
class Submission {
 public:
  Submission(const dispatch::ApiCall& call, CUstream stream, const timing::Work& work);
  // For a caller that begins the timer itself, if that is open.
  Submission(const dispatch::ApiCall& call, CUstream stream);
  ~Submission();
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // Whether any client wants a graph's nodes. If none does, one that asks during the launch gets no
  // record of it.
  bool askForNodes();
  void withdrawNodes() { nodesAreWanted_ = false; }

  // False if the call ran nothing, as in a stream capture. Then there is nothing to report.
  bool finish();

  timing::OperationTimer& timer() { return timer_; }
  const model::Context& context() const { return *timer_.stream().context; }

  void addIds(records::GpuRecord& record) const;
  // Fills in the ids. A call that submits several operations reports each with its share.
  void report(const records::GpuRecord& record, records::Share share = {},
              std::unique_ptr<records::GraphNodes> nodes = nullptr);

 private:
  const dispatch::ApiCall& call_;
  CUstream stream_;
  // Before the timer, which should not time a client's clock.
  std::array<uint64_t, kMaxClients> callStarts_;
  timing::OperationTimer timer_;
  timing::Operation* operation_ = nullptr;
  bool nodesAreWanted_ = false;
};

}  // namespace tracecup::cuda

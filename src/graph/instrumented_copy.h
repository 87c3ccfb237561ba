// An executable graph that does what one of the program's does, with a mark after each node. It is
// launched in the other's place.
#pragma once

#include "graph/budget.h"
#include "graph/stamps/stamps.h"
#include "graph/structure/snapshot.h"

namespace tracecup::graph {

// For one thread at a time. The methods throw std::runtime_error.
class InstrumentedCopy {
 public:
  struct Options {
    // Those of the program's instantiation.
    unsigned long long flags = 0;
    // Other streams' kernels are expected to fill the GPU.
    bool expectsCrowd = false;
    bool isSpeculative = false;
  };

  // Hold a timing::IdleContext for the timer.
  InstrumentedCopy(timing::ContextTimer& timer, const Snapshot& snapshot, const Options& options);
  InstrumentedCopy(const InstrumentedCopy&) = delete;
  InstrumentedCopy& operator=(const InstrumentedCopy&) = delete;

  const model::Context& context() const { return timer_.context(); }
  bool expectsCrowd() const { return expectsCrowd_; }
  // False if another is needed for a launch in that context.
  bool suits(const timing::ContextTimer& timer) const;

  // For changes that have not been passed on. False if that takes another copy.
  bool update(const Snapshot& snapshot);
  // False if the node now needs a guard that it lacks.
  bool setParams(size_t index, CUgraphNodeParams params, const NodeParams& result);
  void setEnabled(size_t index, bool enabled);
  // Call for each node before the first launch, and after it has changed.
  void fitTo(size_t index, const NodeParams& params) const;

  std::unique_ptr<Run> launch(CUstream stream);

 private:
  // A clone of the snapshot.
  struct Clone {
    Clone(const Snapshot& snapshot, bool expectsCrowd);

    driver::OwnGraph graph;
    Nodes nodes;     // The program's, by index.
    bool isInOrder;  // Whether that is the order in which they were made.
    Topology topology;
  };

  Nodes addMarks(std::span<const Layout> layouts) const;
  CUgraphNode addMark(const Layout& layout, uint32_t stamp) const;

  timing::ContextTimer& timer_;
  timing::OwnKernels* kernels_;
  bool expectsCrowd_;
  // The graph that was instantiated. Its nodes name the executable's, whatever updates follow.
  Clone clone_;
  Style style_;
  Allowance allowance_;
  std::shared_ptr<const Plan> plan_;
  // One of these two.
  std::optional<Stamps> stamps_;
  driver::OwnEvent placeholder_;
  Nodes marks_;
  driver::OwnExecutable executable_;
};

}  // namespace tracecup::graph

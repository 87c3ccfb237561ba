// An executable graph that does what one of the program's does, with a mark after each node. It is
// launched in the other's place.
#pragma once

#include "model/blueprint.h"
#include "timing/twin_run.h"

namespace tracecup::timing {

// For one thread at a time, with the timer's context current. The methods throw driver::Error.
class Twin {
 public:
  // `flags` are those of the program's instantiation.
  Twin(ContextTimer& timer, unsigned long long flags);
  ~Twin();
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  // False if another is needed for a launch in that context.
  bool suits(const ContextTimer& timer) const {
    return &timer == &timer_ && timer.kernels() == kernels_;
  }
  const model::Context& context() const { return timer_.context(); }

  // Call before the first launch, and after changes that the next two have not passed on.
  void match(const model::Blueprint& blueprint);
  void setParams(size_t index, CUgraphNodeParams params);
  void setEnabled(size_t index, bool enabled);

  std::unique_ptr<TwinRun> launch(CUstream stream);

 private:
  // A clone of the blueprint, with marks.
  struct Marked {
    driver::OwnGraph graph;
    model::Nodes nodes;      // The program's, by index.
    bool isInOrder = false;  // Whether that is the order in which they were made.
    model::Nodes marks;
    CUgraphNode last = nullptr;
    std::shared_ptr<const TwinPlan> plan;
  };

  Marked mark(const model::Blueprint& blueprint);
  CUgraphNode addMark(CUgraph graph, uint32_t mark);
  CUDA_KERNEL_NODE_PARAMS publishTo(uint64_t* destination, uint32_t words);

  ContextTimer& timer_;
  OwnKernels* kernels_;  // Null if the marks are events.
  unsigned long long flags_;
  std::shared_ptr<Arena::Block> deviceStamps_;
  CUevent placeholder_ = nullptr;

  // The graph that was instantiated. Its nodes name the executable's, whatever updates follow.
  Marked marked_;
  driver::OwnExecutable executable_;

  uint64_t* publishFrom_ = nullptr;
  uint64_t* publishTo_ = nullptr;
  uint32_t publishWords_ = 0;
  std::array<void*, 3> publishArguments_{&publishFrom_, &publishTo_, &publishWords_};
};

}  // namespace tracecup::timing

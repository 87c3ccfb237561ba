// The stamps of one executable graph: what they are launched with, and the words that they write.
#pragma once

#include <memory>

#include "graph/stamps/run.h"

namespace tracecup::graph {

// The parameters of a kernel node of ours, with its arguments.
class StampParams {
 public:
  using Arguments = std::array<uint64_t, 5>;

  StampParams(CUfunction function, const timing::Footprint& shape, const Arguments& arguments);
  StampParams(const StampParams&) = delete;
  StampParams& operator=(const StampParams&) = delete;

  const CUDA_KERNEL_NODE_PARAMS* get() const { return &params_; }

 private:
  Arguments arguments_;
  std::array<void*, 5> pointers_{};
  CUDA_KERNEL_NODE_PARAMS params_;
};

// Adds a kernel node for a layout's stamp, in `context`. Throws driver::Error.
CUgraphNode addStampNode(const Layout& layout, uint32_t stamp,
                         const CUDA_KERNEL_NODE_PARAMS& params, CUcontext context);

// For one thread at a time. The methods throw driver::Error.
class Stamps {
 public:
  // The timer's context must be current, and have our kernels.
  Stamps(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan);

  // Those that it starts with: a footprint stamp has one thread, and nothing is published.
  StampParams paramsOf(uint32_t stamp, const timing::Footprint& shape = {1, 1}) const;

  // Call once the executable exists. `nodes` name its stamps.
  void bind(CUgraphExec executable, Nodes nodes);
  // Gives each stamp those parameters, and enables it.
  void enableAll() const;
  // Gives a node's footprint stamp, if it has one, the node's present shape.
  void fitTo(size_t index, const NodeParams& params) const;

  std::unique_ptr<Run> launch(CUstream stream) const;

 private:
  StampParams publishTo(uint64_t* destination) const;
  void set(uint32_t stamp, const StampParams& params) const;

  timing::ContextTimer& timer_;
  timing::OwnKernels& kernels_;
  std::shared_ptr<const Plan> plan_;
  const timing::TurnLog* log_;
  // One for each stamp, and one for the log's counter.
  std::shared_ptr<timing::Arena::Block> words_;
  // See progress.h. Null if that was not wanted.
  std::shared_ptr<timing::Arena::Block> mirror_;
  CUgraphExec executable_ = nullptr;
  Nodes nodes_;
};

}  // namespace tracecup::graph

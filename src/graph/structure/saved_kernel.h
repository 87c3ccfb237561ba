// The parameters of a kernel node, with a copy of its arguments.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "driver/scopes.h"

namespace tracecup::graph {

struct ArgumentLayout;

// Hold this while setting a kernel node's parameters, which moves it into the current context.
// Throws driver::Error.
driver::InContext inContextOfKernel(CUgraphNode node);
// Keeps the node in its context. Throws driver::Error.
void setKernelParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& params);

class SavedKernel {
 public:
  // False if the arguments cannot be copied. `kernel` is one that the driver has accepted.
  bool save(const CUDA_KERNEL_NODE_PARAMS& kernel);

  // Gives a node what was last saved, unless that is done or forgotten. Throws driver::Error.
  void applyTo(CUgraphNode node);
  bool isPending() const { return isPending_; }
  void forget() { isPending_ = false; }

 private:
  CUDA_KERNEL_NODE_PARAMS params_{};
  bool isPending_ = false;
  std::shared_ptr<const ArgumentLayout> layout_;
  std::vector<std::byte> bytes_;
};

}  // namespace tracecup::graph

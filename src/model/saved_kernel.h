// The parameters of a kernel node, with a copy of its arguments.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <vector>

namespace tracecup::model {

class SavedKernel {
 public:
  // False if the arguments cannot be copied. `kernel` is one that the driver has accepted.
  bool save(const CUDA_KERNEL_NODE_PARAMS& kernel);

  // Gives a node what was last saved, unless that is done or forgotten. Throws driver::Error.
  void applyTo(CUgraphNode node);
  void forget() { isPending_ = false; }

 private:
  struct Argument {
    size_t offset = 0;
    size_t size = 0;
  };

  void learnLayout(const CUDA_KERNEL_NODE_PARAMS& kernel);

  CUDA_KERNEL_NODE_PARAMS params_{};
  bool isPending_ = false;
  uint64_t layoutEpoch_ = 0;
  std::vector<Argument> layout_;
  std::vector<std::byte> bytes_;
};

}  // namespace tracecup::model

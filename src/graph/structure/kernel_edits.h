// The parameters that the program sets on the kernels of a graph that it keeps updating from. To
// save them as they are set costs less than to read them back.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/structure/saved_kernel.h"
#include "graph/structure/shape.h"

namespace tracecup::graph {

// Call after each attempt to set them. `kernel` is null if the driver refused it.
void noteKernelEdit(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel);

// Replaces `saved` with what has been set on each of `kernels` since the last call, if that was for
// the same ones in the same revision of their graph. Only they are watched from here on.
void takeKernelEdits(const Nodes& kernels, uint64_t revision, std::vector<SavedKernel>& saved);

}  // namespace tracecup::graph

// A graph that is one WHILE node.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace tracecup::bench {

struct Loop {
  size_t turns;
  // In each turn, and how long each spins.
  size_t kernels;
  uint64_t nanoseconds;
};

// The stream is only used to capture.
cudaGraph_t newWhileGraph(cudaStream_t stream, const Loop& loop);

}  // namespace tracecup::bench

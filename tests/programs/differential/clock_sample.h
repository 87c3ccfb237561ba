// Relates the GPU's clock to that of the records, without the library's help.
#pragma once

#include <cuda_runtime_api.h>

#include "programs/differential/kernels.h"

namespace tracecup::differential {

// At `gpu` by the GPU's clock, the records' clock read `host`, give or take `slack`.
struct ClockSample {
  uint64_t gpu = 0;
  uint64_t host = 0;
  double slack = 0;
  // The least step of the GPU's clock.
  double tick = 0;
};

// Launches one kernel on an idle GPU, and waits for it.
ClockSample sampleClocks(cudaStream_t stream, Pings* pings);

// For a time between two clock samples, in nanoseconds since `origin` by the records' clock.
double hostTimeOf(uint64_t gpu, const ClockSample& before, const ClockSample& after,
                  uint64_t origin);

inline double since(uint64_t origin, uint64_t time) {
  return static_cast<double>(static_cast<int64_t>(time - origin));
}

}  // namespace tracecup::differential

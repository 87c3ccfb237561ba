#include "sources/cuda/work/gpu_tracing.h"

#include "model/epochs.h"
#include "timing/unseen_work.h"

namespace tracecup::cuda {
namespace {

constinit std::atomic<bool> tracesGpuWork = false;

}  // namespace

bool gpuWorkIsTraced() { return tracesGpuWork; }

const std::atomic<bool>& gpuWorkFlag() { return tracesGpuWork; }

void setGpuWorkTraced(bool isTraced) {
  if (isTraced && !tracesGpuWork) {
    // Neither was watched meanwhile.
    timing::noteUnseenWork();
    model::noteAttributesMayHaveChanged();
  }
  tracesGpuWork = isTraced;
}

}  // namespace tracecup::cuda

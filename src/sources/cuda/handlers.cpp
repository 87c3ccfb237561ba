#include "sources/cuda/handlers.h"

#include "sources/cuda/work/gpu_tracing.h"

namespace tracecup::cuda {

Handlers::Handlers() {
  addAllocationHandlers(*this);
  addCaptureHandlers(*this);
  addContextHandlers(*this);
  addCopyHandlers(*this);
  addGraphHandlers(*this);
  addGraphLaunchHandlers(*this);
  addGraphQueryHandlers(*this);
  addGraphUpdateHandlers(*this);
  addHostFunctionHandlers(*this);
  addLaunchHandlers(*this);
  addMemsetHandlers(*this);
  addModuleHandlers(*this);
  addPoolHandlers(*this);
  addStreamHandlers(*this);
  addSynchronizationHandlers(*this);
}

void Handlers::addById(CUpti_CallbackId id, When when, void (*run)(ApiCall&)) {
  byId_.at(id) = {.run = run,
                  .onlyIf = when == When::kGpuWorkIsTraced ? &gpuWorkFlag() : nullptr,
                  .seesEveryCall = when == When::kAlways};
}

}  // namespace tracecup::cuda

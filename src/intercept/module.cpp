#include "intercept/handlers.h"
#include "model/function.h"

namespace tracecup::intercept {
namespace {

// The driver may hand the addresses of the unloaded kernels to others.
void unload(ApiCall& call) {
  ++model::handleEpoch;
  call.proceed();
  ++model::handleEpoch;
}

void setAttribute(ApiCall& call) {
  call.proceed();
  ++model::attributeEpoch;
}

}  // namespace

void addModuleHandlers(Handlers& handlers) {
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload, Handler::When::kAlways, unload);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload, Handler::When::kAlways, unload);
  for (const auto id : {CUPTI_DRIVER_TRACE_CBID_cuFuncSetAttribute, CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute}) {
    handlers.addById(id, Handler::When::kGpuWorkIsTraced, setAttribute);
  }
}

}  // namespace tracecup::intercept

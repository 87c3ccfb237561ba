#include "intercept/handlers.h"
#include "model/context.h"

namespace tracecup::intercept {
namespace {

// The driver may hand the addresses of the unloaded kernels to others.
void unload(ApiCall& call) {
  ++model::handleEpoch;
  call.proceed();
  ++model::handleEpoch;
}

}  // namespace

void addModuleHandlers(Handlers& handlers) {
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload, Handler::When::kAlways, unload);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload, Handler::When::kAlways, unload);
}

}  // namespace tracecup::intercept

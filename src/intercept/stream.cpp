#include "model/stream.h"

#include "intercept/handlers.h"
#include "intercept/resource_callbacks.h"

namespace tracecup::intercept {
namespace {

void announce(CUpti_CallbackIdResource id, CUstream handle) {
  if (!resourceIsWatched(id)) return;
  if (const auto stream = model::describeStream(handle)) {
    notifyResource(id, stream->context->handle, handle);
  }
}

}  // namespace

// A destroyed stream's pending work needs no care: its markers outlive it.
void addStreamHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers
      .add<cuStreamCreate_params, cuStreamCreateWithPriority_params, cuGreenCtxStreamCreate_params>(
          kAlways, [](ApiCall& call, const auto& p) {
            if (call.proceed()) announce(CUPTI_CBID_RESOURCE_STREAM_CREATED, *p.phStream);
          });
  handlers.add<cuStreamDestroy_params, cuStreamDestroy_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (!model::isBuiltIn(p.hStream))
          announce(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, p.hStream);
        // Before, for a thread that gets the handle again at once. After, for one that has just
        // cached it.
        ++model::streamEpoch;
        call.proceed();
        ++model::streamEpoch;
      });
}

}  // namespace tracecup::intercept

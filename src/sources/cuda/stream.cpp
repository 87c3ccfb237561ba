#include "model/epochs.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/reports/resource_records.h"

namespace tracecup::cuda {
namespace {

void adopt(const ApiCall& call, CUstream handle) {
  model::forgetStream(handle);
  const auto stream = model::knownStream(handle);
  if (!stream) return;
  reportStream(dispatch::Recipients(CUPTI_ACTIVITY_KIND_STREAM), *stream, call.correlationId());
  notifyResource(CUPTI_CBID_RESOURCE_STREAM_CREATED, stream->context->handle, handle);
}

// Its pending work needs no care: events outlive their stream.
void destroy(ApiCall& call, CUstream handle) {
  if (model::isBuiltIn(handle)) return;
  if (resourceIsWatched(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)) {
    if (const auto stream = model::knownStream(handle))
      notifyResource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, stream->context->handle, handle);
  }
  model::forgetStream(handle);
  const model::Destruction destruction(model::Destruction::Of::kStream);
  call.proceed();
}

}  // namespace

void addStreamHandlers(Handlers& handlers) {
  using enum When;
  handlers
      .add<cuStreamCreate_params, cuStreamCreateWithPriority_params, cuGreenCtxStreamCreate_params>(
          kAlways, [](ApiCall& call, const auto& p) {
            if (call.proceed()) adopt(call, *p.phStream);
          });
  handlers.add<cuStreamDestroy_params, cuStreamDestroy_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.hStream); });
}

}  // namespace tracecup::cuda

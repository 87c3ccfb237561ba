#include "model/epochs.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/reports/resource_records.h"
#include "sources/cuda/work/submission.h"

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

#if TRACECUP_HAS(CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED)
void setAttribute(ApiCall& call, const cuStreamSetAttribute_params& params) {
  constexpr auto kCallback = CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED;
  if (!submitUntimed(call, call.stream()) || !resourceIsWatched(kCallback)) return;
  const auto stream = model::knownStream(call.stream());
  CUpti_StreamAttrData data{params.hStream, params.attr, params.param};
  if (stream) notifyResource(kCallback, stream->context->handle, params.hStream, &data);
}
#endif

}  // namespace

void addStreamHandlers(Handlers& handlers) {
  using enum When;
  handlers
      .add<cuStreamCreate_params, cuStreamCreateWithPriority_params, cuGreenCtxStreamCreate_params>(
          kAlways, [](ApiCall& call, const auto& p) {
            if (call.proceed()) adopt(call, *p.phStream);
          });
#if TRACECUP_HAS(CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED)
  handlers.add<cuStreamSetAttribute_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { setAttribute(call, p); });
#endif
  handlers.add<cuStreamDestroy_params, cuStreamDestroy_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.hStream); });
}

}  // namespace tracecup::cuda

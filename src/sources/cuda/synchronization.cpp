// Calls that wait for the GPU or ask about it, and the events that they use.
#include "client/client.h"
#include "dispatch/recipients.h"
#include "model/event.h"
#include "model/known_streams.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/idle_moment.h"
#include "sources/cuda/work/submission.h"
#include "timing/stream_timer.h"

namespace tracecup::cuda {
namespace {

constexpr uint32_t kNotApplicable = CUPTI_SYNCHRONIZATION_INVALID_VALUE;

// Construct it just before the call.
class Wait {
 public:
  Wait(const ApiCall& call, CUpti_ActivitySynchronizationType type) : call_(call), type_(type) {}

  explicit operator bool() const { return static_cast<bool>(recipients_); }

  void report(const model::Context* context, uint64_t streamId = kNotApplicable,
              const model::Event& event = {kNotApplicable, nullptr, kNotApplicable}) {
    if (context == nullptr) return;
    if (call_.status() != CUDA_SUCCESS) {
      recipients_.keepIf([](const client::ActivityState& each) {
        return each.has(client::Attribute::kAllSyncRecords);
      });
    }
    recipients_.send(context, call_.correlationId(), [&](const auto& activity, uint64_t began) {
      records::SynchronizationRecord record{.type = type_,
                                            .start = began,
                                            .end = std::max(activity.now(), began),
                                            .correlationId = call_.correlationId(),
                                            .contextId = context->id,
                                            .streamId = static_cast<uint32_t>(streamId),
                                            .cudaEventId = event.id};
      TRACECUP_SET_FIELD(record, cudaEventSyncId, event.recordingId);
      TRACECUP_SET_FIELD(record, returnValue, call_.status());
      return record;
    });
  }

 private:
  const ApiCall& call_;
  CUpti_ActivitySynchronizationType type_;
  dispatch::Recipients recipients_{CUPTI_ACTIVITY_KIND_SYNCHRONIZATION};
};

void notifySynchronized(CUpti_CallbackIdSync id, const model::Context& context, CUstream stream) {
  const CUpti_SynchronizeData data{context.handle, stream};
  client::notifyAll(CUPTI_CB_DOMAIN_SYNCHRONIZE, id, &data);
}

void waitForContext(ApiCall& call, CUcontext handle) {
  const model::Context* context = model::contextOrCurrent(handle);
  if (context == nullptr) return;
  const GpuWait gpuWait(*context, nullptr);
  Wait wait(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE);
  const bool succeeded = call.proceed();
  wait.report(context);
  if (!succeeded) return;
  gpuWait.finish();
  notifySynchronized(CUPTI_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED, *context, nullptr);
}

void waitForStream(ApiCall& call) {
  constexpr auto kCallback = CUPTI_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED;
  Wait wait(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE);
  const bool isReported =
      wait || client::anySubscriberWants(CUPTI_CB_DOMAIN_SYNCHRONIZE, kCallback);
  const auto stream = isReported ? model::knownStream(call.stream()) : std::nullopt;
  const auto streamTimer = gpuWorkIsTraced() ? timing::StreamTimer::of(call.stream()) : nullptr;
  std::optional<GpuWait> gpuWait;
  if (streamTimer) gpuWait.emplace(*streamTimer->stream().context, streamTimer.get());
  const bool succeeded = call.proceed();
  if (succeeded && gpuWait) gpuWait->finish();
  if (!stream) return;
  wait.report(stream->context, stream->id);
  // NVIDIA's library makes no callback for the default streams.
  if (succeeded && !model::isBuiltIn(call.stream()))
    notifySynchronized(kCallback, *stream->context, call.stream());
}

void waitForEvent(ApiCall& call, CUevent handle) {
  Wait wait(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE);
  if (!wait || handle == nullptr) return;
  const model::Event event = model::eventOf(handle);
  call.proceed();
  wait.report(event.context != nullptr ? event.context : model::currentContext(), kNotApplicable,
              event);
}

void makeStreamWait(ApiCall& call, CUevent handle) {
  Wait wait(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT);
  // Waiting can draw the stream into a capture, in which it could not be described.
  const auto stream = wait && handle != nullptr ? model::knownStream(call.stream()) : std::nullopt;
  submitUntimed(call, call.stream());
  if (stream) wait.report(stream->context, stream->id, model::eventOf(handle));
}

void recordEvent(ApiCall& call, CUevent handle) {
  std::optional<Submission> timed;
  if (eventsAreTimed()) timed.emplace(call, call.stream(), timing::Work{});
  if (!(timed ? call.proceed() : submitUntimed(call, call.stream())) || !eventsAreWatched()) return;
  if (timed && !timed->finish()) timed.reset();
  const auto stream = model::knownStream(call.stream());
  if (!stream || model::isCapturing(call.stream())) return;
  const model::Event event = model::noteRecording(handle, *stream->context);
  records::EventRecord record{.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT};
  record.correlationId = call.correlationId();
  TRACECUP_SET_FIELD(record, deviceId, static_cast<uint32_t>(stream->context->device));
  record.contextId = stream->context->id;
  record.streamId = static_cast<uint32_t>(stream->id);
  record.eventId = event.id;
  TRACECUP_SET_FIELD(record, cudaEventSyncId, event.recordingId);
  dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_CUDA_EVENT);
#if TRACECUP_HAS_NEWEST_CUPTI
  if (timed) {
    timed->report({.event = record});
    recipients.keepIf([](const auto& each) { return !each.has(client::Attribute::kEventTimes); });
  }
#endif
  recipients.sendStamped(stream->context, call.correlationId(), record);
}

void addEventHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuEventCreate_params>(kAnythingIsTraced, [](ApiCall& call, const auto& p) {
    if (eventsAreWatched() && call.proceed())
      model::learnNewEvent(*p.phEvent, model::currentContext());
  });
  handlers.add<cuEventDestroy_params, cuEventDestroy_v2_params>(
      kAnythingIsTraced, [](ApiCall& /*call*/, const auto& p) {
        if (eventsAreWatched()) model::forgetEvent(p.hEvent);
      });
  handlers.add<cuEventRecord_params, cuEventRecordWithFlags_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { recordEvent(call, p.hEvent); });
}

}  // namespace

void addSynchronizationHandlers(Handlers& handlers) {
  using enum When;
  addEventHandlers(handlers);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, kAnythingIsTraced,
                   [](ApiCall& call) { waitForContext(call, nullptr); });
  handlers.add<cuCtxSynchronize_v2_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { waitForContext(call, p.ctx); });
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, kAnythingIsTraced, waitForStream);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuStreamQuery, kAnythingIsTraced, waitForStream);
  handlers.add<cuEventSynchronize_params, cuEventQuery_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { waitForEvent(call, p.hEvent); });
  handlers.add<cuStreamWaitEvent_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { makeStreamWait(call, p.hEvent); });
}

}  // namespace tracecup::cuda

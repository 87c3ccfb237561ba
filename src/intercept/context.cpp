#include <array>
#include <optional>

#include "activity/external_ids.h"
#include "activity/lifetime.h"
#include "activity/overhead.h"
#include "activity/producer.h"
#include "driver/driver.h"
#include "intercept/handlers.h"
#include "intercept/resource_callbacks.h"
#include "model/primary_context.h"
#include "timing/timeline.h"

namespace tracecup::intercept {
namespace {

// Calibrates if the context is still idle, and tells clients what that cost the thread.
void calibrate(timing::ContextTimer& timer, uint64_t submissions) {
  std::array<std::optional<uint64_t>, kMaxClients> began;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    if (recording.wants(CUPTI_ACTIVITY_KIND_OVERHEAD)) began[slot] = recording.now();
  }
  if (!timer.calibrateIfIdle(submissions)) return;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    if (!began[slot]) continue;
    const activity::Recording& recording = activity::Recording::of(slot);
    const auto record =
        activity::overheadSince(recording, CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE, *began[slot]);
    activity::Producer::current().add(activity::envelopeFor(recording, 0),
                                      activity::bytesOf(record));
  }
}

// Whether or not anything is traced yet: no later moment is sure to find the context idle.
const model::Context* adoptNewContext(CUcontext handle) {
  const model::Context* context = model::learnNewContext(handle);
  if (context != nullptr) calibrate(timing::ContextTimer::of(*context), 0);
  return context;
}

void announce(const model::Context* created) {
  if (created != nullptr) notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, created->handle);
}

void announceEnd(const model::Context& context) {
  notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context.handle);
  for (CUstream stream : model::takeStreamsOf(context.handle)) {
    notifyResource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context.handle, stream);
  }
}

// Clients flush in the callback and expect the context's work, so that is collected first.
void prepareForEnd(const model::Context& context) {
  activity::awaitWorkOf(context);
  announceEnd(context);
}

void destroy(ApiCall& call, CUcontext handle, bool isAnnounced = true) {
  const model::Context* context = model::contextOf(handle);
  if (context == nullptr) return;
  isAnnounced ? prepareForEnd(*context) : activity::awaitWorkOf(*context);
  activity::ContextTeardown teardown(*context);
  if (call.proceed()) teardown.confirmDestroyed();
}

void retainPrimary(ApiCall& call, const cuDevicePrimaryCtxRetain_params& params) {
  model::PrimaryContext& primary = model::primaryContextOf(params.dev);
  const model::Context* created = nullptr;
  driver::keepLoaded();  // It takes the loader's lock, which must not come after ours.
  {
    const std::lock_guard lock(primary.mutex);
    const bool wasActive = model::isPrimaryContextActive(params.dev);
    if (!call.proceed()) return;
    if (primary.retains || !wasActive) primary.retains = primary.retains.value_or(0) + 1;
    if (!wasActive) created = adoptNewContext(*params.pctx);
  }
  announce(created);
}

void dropPrimary(ApiCall& call, CUdevice device, bool isReset) {
  model::PrimaryContext& primary = model::primaryContextOf(device);
  driver::keepLoaded();
  std::unique_lock lock(primary.mutex);
  const model::Context* context = model::activePrimaryContext(device);
  const bool isForeseen = isReset || primary.retains == 1;
  if (context != nullptr && isForeseen) {
    lock.unlock();
    prepareForEnd(*context);
    lock.lock();
  }

  std::optional<activity::ContextTeardown> teardown;
  if (context != nullptr && (isForeseen || !primary.retains)) teardown.emplace(*context);
  if (!call.proceed()) return;
  if (!isReset && primary.retains > 0) --*primary.retains;
  if (!teardown || model::isPrimaryContextActive(device)) return;

  teardown->confirmDestroyed();
  teardown.reset();
  lock.unlock();
  // Late, but the only chance for a context whose retains we did not see.
  if (!isForeseen) announceEnd(*context);
}

// A context that is older than the library is known to be idle only after a synchronise.
void synchronize(ApiCall& call, const model::Context* context) {
  if (context == nullptr) return;
  timing::ContextTimer& timer = timing::ContextTimer::of(*context);
  const auto submissions = timer.awaitsCalibration() ? timer.submissionCount() : std::nullopt;
  if (call.proceed() && submissions) calibrate(timer, *submissions);
}

void waitOnEveryStream(ApiCall& call) {
  call.proceed();
  timing::Timeline::breakAll();
}

}  // namespace

void addContextHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers
      .add<cuCtxCreate_params, cuCtxCreate_v2_params, cuCtxCreate_v3_params, cuCtxCreate_v4_params>(
          kAlways, [](ApiCall& call, const auto& p) {
            if (call.proceed()) announce(adoptNewContext(*p.pctx));
          });
  handlers.add<cuCtxDestroy_params, cuCtxDestroy_v2_params, cuCtxDetach_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.ctx); });
  handlers.add<cuGreenCtxDestroy_params>(kAlways, [](ApiCall& call, const auto& p) {
    CUcontext handle = nullptr;
    if (driver::cuCtxFromGreenCtx(&handle, p.hCtx) == CUDA_SUCCESS) destroy(call, handle, false);
  });

  handlers.add<cuDevicePrimaryCtxRetain_params>(
      kAlways, [](ApiCall& call, const auto& p) { retainPrimary(call, p); });
  handlers.add<cuDevicePrimaryCtxRelease_params, cuDevicePrimaryCtxRelease_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { dropPrimary(call, p.dev, false); });
  handlers.add<cuDevicePrimaryCtxReset_params, cuDevicePrimaryCtxReset_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { dropPrimary(call, p.dev, true); });

  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, kGpuWorkIsTraced,
                   [](ApiCall& call) { synchronize(call, model::currentContext()); });
  handlers.add<cuCtxSynchronize_v2_params>(kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
    synchronize(call, p.ctx != nullptr ? model::contextOf(p.ctx) : model::currentContext());
  });
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuCtxWaitEvent, kGpuWorkIsTraced, waitOnEveryStream);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuGreenCtxWaitEvent, kGpuWorkIsTraced,
                   waitOnEveryStream);
}

}  // namespace tracecup::intercept

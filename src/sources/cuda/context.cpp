#include <map>
#include <mutex>

#include <optional>

#include "base/per_process.h"
#include "client/client.h"
#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "driver/driver.h"
#include "model/allocation.h"
#include "model/function.h"
#include "model/primary_context.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/module_events.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/reports/resource_records.h"
#include "sources/cuda/work/graph_building.h"
#include "sources/cuda/work/idle_moment.h"

namespace tracecup::cuda {
namespace {

const model::Context* adoptNewContext(CUcontext handle) {
  const model::Context* context = model::learnNewContext(handle);
  if (context != nullptr) prepareNewContext(*context);
  return context;
}

void announce(const ApiCall& call, const model::Context* created) {
  if (created == nullptr) return;
  if (const auto stream = legacyStreamOf(*created)) {
    reportStream(dispatch::Recipients(CUPTI_ACTIVITY_KIND_STREAM), *stream, call.correlationId());
  }
  reportContext(dispatch::Recipients(CUPTI_ACTIVITY_KIND_CONTEXT), *created);
  notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, created->handle);
  if (created->parent == nullptr) noteNewContext(*created);
}

#if TRACECUP_HAS(CUgreenCtx)
void createGreen(ApiCall& call, const cuGreenCtxCreate_params& params) {
  CUcontext handle = nullptr;
  CUdevResource share{};
  if (!call.proceed() || driver::cuCtxFromGreenCtx(&handle, *params.phCtx) != CUDA_SUCCESS) return;
  driver::cuGreenCtxGetDevResource(*params.phCtx, &share, CU_DEV_RESOURCE_TYPE_SM);
  const model::Context* context =
      model::learnNewContext(handle, model::activePrimaryContext(params.dev), share.sm.smCount);
  announce(call, context);
#if TRACECUP_HAS_NEWEST_CUPTI
  if (context != nullptr) reportGreenContext(*context, *params.phCtx);
#endif
}
#endif

void announceEnd(const model::Context& context) {
  notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context.handle);
  noteEndOfContext(context);
  for (const model::KnownStream& stream : model::knownStreamsOf(&context)) {
    if (model::isBuiltIn(stream.handle)) continue;
    notifyResource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context.handle, stream.handle);
  }
}

// Only once the context is known to have gone, since the call may fail.
void forgetContentsOf(const model::Context& context) {
  for (client::Client& client : client::Client::all())
    client.activity.contextChoices.forgetContext(context.id);
  dispatch::updateGates();
  for (const model::Module& module : model::modulesIn(context)) {
    if (!module.isLibrary()) model::forgetCacheConfigsIn(module.handle);
  }
  model::forgetAllocationsOf(context);
  model::forgetStreamsOf(context);
  model::forgetModulesOf(context);
}

// Clients flush in the callback and expect the context's work, so that is collected first.
void prepareForEnd(const model::Context& context) {
  delivery::awaitWorkOf(context);
  dropInstrumentedCopies(&context);
  announceEnd(context);
}

void destroy(ApiCall& call, CUcontext handle) {
  const model::Context* context = model::contextOf(handle);
  if (context == nullptr) return;
  prepareForEnd(*context);
  delivery::ContextTeardown teardown(*context);
  if (!call.proceed()) return;
  teardown.confirmDestroyed();
  forgetContentsOf(*context);
}

// Returns how many calls of cuCtxAttach no cuCtxDetach has matched.
int changeAttachments(CUcontext handle, int change) {
  struct Attachments {
    std::mutex mutex;
    std::map<const model::Context*, int> byContext;
  };
  const model::Context* context = model::contextOf(handle);
  auto& [mutex, byContext] = perProcess<Attachments>();
  const std::lock_guard lock(mutex);
  return byContext[context] += change;
}

// It destroys the context only if no attachment is left to undo.
void detach(ApiCall& call, CUcontext handle) {
  if (changeAttachments(handle, 0) == 0) return destroy(call, handle);
  if (call.proceed()) changeAttachments(handle, -1);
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
    if (!wasActive) primary.latest = created = adoptNewContext(*params.pctx);
  }
  announce(call, created);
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

  std::optional<delivery::ContextTeardown> teardown;
  if (context != nullptr && (isForeseen || !primary.retains)) teardown.emplace(*context);
  if (!call.proceed()) return;
  if (!isReset && primary.retains > 0) --*primary.retains;
  if (!teardown || model::isPrimaryContextActive(device)) return;

  teardown->confirmDestroyed();
  teardown.reset();
  lock.unlock();
  // Late, but the only chance for a context whose retains we did not see.
  if (!isForeseen) announceEnd(*context);
  forgetContentsOf(*context);
}

}  // namespace

void addContextHandlers(Handlers& handlers) {
  using enum When;
  handlers
      .add<cuCtxCreate_params, cuCtxCreate_v2_params, cuCtxCreate_v3_params, cuCtxCreate_v4_params>(
          kAlways, [](ApiCall& call, const auto& p) {
            if (proceedWithRoom(call)) announce(call, adoptNewContext(*p.pctx));
          });
  handlers.add<cuCtxDestroy_params, cuCtxDestroy_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.ctx); });
  handlers.add<cuCtxAttach_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) changeAttachments(*p.pctx, 1);
  });
  handlers.add<cuCtxDetach_params>(kAlways,
                                   [](ApiCall& call, const auto& p) { detach(call, p.ctx); });
#if TRACECUP_HAS(CUgreenCtx)
  handlers.add<cuGreenCtxDestroy_params>(kAlways, [](ApiCall& call, const auto& p) {
    CUcontext handle = nullptr;
    if (driver::cuCtxFromGreenCtx(&handle, p.hCtx) == CUDA_SUCCESS) destroy(call, handle);
  });
  handlers.add<cuGreenCtxCreate_params>(kAlways,
                                        [](ApiCall& call, const auto& p) { createGreen(call, p); });
#endif

  handlers.add<cuDevicePrimaryCtxRetain_params>(
      kAlways, [](ApiCall& call, const auto& p) { retainPrimary(call, p); });
  handlers.add<cuDevicePrimaryCtxRelease_params, cuDevicePrimaryCtxRelease_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { dropPrimary(call, p.dev, false); });
  handlers.add<cuDevicePrimaryCtxReset_params, cuDevicePrimaryCtxReset_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { dropPrimary(call, p.dev, true); });
}

}  // namespace tracecup::cuda

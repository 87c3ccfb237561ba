#include <algorithm>

#include "sim.h"

namespace sim {
namespace {

std::vector<CUcontext>& contextStack() { return thisThread().contextStack; }

CUctx_st& primaryOf(CUdevice device) {
  require(device >= 0 && device < kDevices, CUDA_ERROR_INVALID_DEVICE);
  CUcontext& primary = state().primaryContexts.at(device);
  if (primary == nullptr) primary = state().contexts.add({.device = device});
  return *primary;
}

void activate(CUctx_st& context) {
  context.active = true;
  context.id = ++state().lastContextId;
  context.busyUntil = 0;
  context.streamsMade = 0;
  context.queues = {};
  context.legacyStream = createStream(context, CU_STREAM_DEFAULT);
}

// Like the real driver, it does not wait for running work.
void deactivate(CUctx_st& context) {
  const auto isOwned = [&](const auto& entry) { return entry.second->context == &context; };
  std::erase_if(state().streams.all, isOwned);
  std::erase_if(state().events.all, isOwned);
  std::erase_if(state().modules.all, isOwned);
  std::erase_if(state().allocations,
                [&](const auto& entry) { return entry.second.context == &context; });
  context.active = false;
}

void synchronize(const CUctx_st& context) {
  checkCaptureSafe();
  waitForEnd(context.busyUntil);
}

}  // namespace

CUctx_st& liveContext(CUcontext handle) {
  require(state().contexts.all.contains(handle), CUDA_ERROR_INVALID_CONTEXT);
  require(handle->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *handle;
}

CUctx_st& currentContext() {
  return liveContext(contextStack().empty() ? nullptr : contextStack().back());
}

}  // namespace sim

using namespace sim;

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*params*/, unsigned /*flags*/,
                     CUdevice device) {
  return answer(context, [&] {
    CUcontext created = state().contexts.add({.device = primaryOf(device).device});
    activate(*created);
    contextStack().push_back(created);
    return created;
  });
}

#if TRACECUP_HAS(CUgreenCtx)
// A green context is a context like any other here, apart from what is told of it.
CUresult cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc description, CUdevice device,
                          unsigned /*flags*/) {
  return answer(green, [&] {
    const auto* share = reinterpret_cast<const CUdevResource*>(description);
    CUcontext created =
        state().contexts.add({.device = device, .multiprocessors = share->sm.smCount});
    activate(*created);
    return reinterpret_cast<CUgreenCtx>(created);
  });
}

CUresult cuDeviceGetDevResource(CUdevice /*device*/, CUdevResource* whole, CUdevResourceType type) {
  return answer(whole, [&] { return CUdevResource{.type = type, .sm{132}}; });
}

CUresult cuDevSmResourceSplitByCount(CUdevResource* share, unsigned* groups,
                                     const CUdevResource* whole, CUdevResource* /*rest*/,
                                     unsigned /*flags*/, unsigned count) {
  return answer(share, [&] {
    require(*groups == 1 && count <= whole->sm.smCount);
    return CUdevResource{.type = whole->type, .sm{count}};
  });
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources,
                                   unsigned count) {
  return answer(description, [&] {
    require(count == 1);
    return reinterpret_cast<CUdevResourceDesc>(resources);
  });
}

CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return answer(context, [&] { return &liveContext(reinterpret_cast<CUcontext>(green)); });
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource* share, CUdevResourceType type) {
  return call([&] {
    require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    share->sm.smCount = liveContext(reinterpret_cast<CUcontext>(green)).multiprocessors;
  });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  return call([&] {
    CUcontext own = streamOf(stream).context;
    const bool isGreen = own->multiprocessors != 0;
    *context = isGreen ? &primaryOf(own->device) : own;
    *green = isGreen ? reinterpret_cast<CUgreenCtx>(own) : nullptr;
  });
}
#endif

static void destroy(CUcontext context) {
  deactivate(liveContext(context));
  state().contexts.remove(context);
  if (!contextStack().empty() && contextStack().back() == context) contextStack().pop_back();
}

CUresult cuCtxDestroy(CUcontext context) {
  return call([&] { destroy(context); });
}

CUresult cuCtxAttach(CUcontext* context, unsigned /*flags*/) {
  return answer(context, [] {
    require(!contextStack().empty(), CUDA_ERROR_INVALID_CONTEXT);
    ++liveContext(contextStack().back()).attachments;
    return contextStack().back();
  });
}

CUresult cuCtxDetach(CUcontext context) {
  return call([&] {
    if (liveContext(context).attachments-- == 0) destroy(context);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, [&] {
    CUctx_st& primary = primaryOf(device);
    if (!primary.active) activate(primary);
    ++primary.retains;
    return &primary;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call([&] {
    CUctx_st& primary = primaryOf(device);
    require(primary.retains > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--primary.retains == 0) deactivate(primary);
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return call([&] { deactivate(primaryOf(device)); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return answer(active, [&] {
    *flags = 0;
    return primaryOf(device).active ? 1 : 0;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(context, [] { return contextStack().empty() ? nullptr : contextStack().back(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call([&] {
    require(context == nullptr || state().contexts.all.contains(context),
            CUDA_ERROR_INVALID_CONTEXT);
    if (!contextStack().empty()) contextStack().pop_back();
    if (context != nullptr) contextStack().push_back(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call([&] { contextStack().push_back(&liveContext(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return call([&] {
    require(!contextStack().empty(), CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = contextStack().back();
    contextStack().pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return answer(device, [] { return currentContext().device; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return answer(id,
                [&] { return context != nullptr ? liveContext(context).id : currentContext().id; });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return call([&] {
    *least = 0;
    *greatest = -5;
  });
}

CUresult cuCtxSynchronize() {
  return call([] { synchronize(currentContext()); });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return call([&] { synchronize(context != nullptr ? liveContext(context) : currentContext()); });
}

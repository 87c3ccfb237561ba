// CUPTI's Activity API: choosing what is recorded.
#include <cupti.h>

#include "client/client.h"
#include "client/domains.h"
#include "cupti/client_lifetime.h"
#include "cupti/guarded.h"
#include "cupti/support.h"
#include "delivery/collector.h"
#include "dispatch/gates.h"
#include "sources/cuda/reports/environment.h"
#include "sources/cuda/reports/resource_records.h"
#include "sources/cuda/work/idle_moment.h"
#include "sources/nvtx/markers.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

bool isKind(CUpti_ActivityKind kind) {
  return kind > CUPTI_ACTIVITY_KIND_INVALID && kind < CUPTI_ACTIVITY_KIND_COUNT;
}

// A client can have only one of the two kinds of kernel record.
CUpti_ActivityKind rivalOf(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL) return CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? CUPTI_ACTIVITY_KIND_KERNEL
                                                       : CUPTI_ACTIVITY_KIND_INVALID;
}

CUptiResult prepareKind(const Client& client, CUpti_ActivityKind kind) {
  if (const CUptiResult result = checkSupport("kind", kind); result != CUPTI_SUCCESS) return result;
  if (client.activity.lacksFieldsFor(kind)) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (const CUptiResult result = prepareToEnable(); result != CUPTI_SUCCESS) return result;
  if (kind == CUPTI_ACTIVITY_KIND_ENVIRONMENT && !cuda::canSampleEnvironment())
    return CUPTI_ERROR_NOT_SUPPORTED;
  delivery::Collector::instance().startClock(client.slot());
  if (kind == CUPTI_ACTIVITY_KIND_MARKER && !client.activity.wants(kind)) {
    nvtx::skipOpenRanges(client.slot());
  }
  return CUPTI_SUCCESS;
}

CUptiResult setKind(CUpti_ActivityKind kind, bool enabled) {
  if (!isKind(kind)) return enabled ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;  // As NVIDIA's.
  Client& client = Client::current();
  if (enabled && client.activity.wantsAnywhere(rivalOf(kind))) return CUPTI_ERROR_NOT_COMPATIBLE;
  const CUptiResult result = enabled ? prepareKind(client, kind) : CUPTI_SUCCESS;
  if (result != CUPTI_SUCCESS) return result;
  client.activity.setKind(kind, enabled);
  dispatch::updateGates();
  if (enabled) cuda::prepareIdleContexts();
  if (enabled && kind == CUPTI_ACTIVITY_KIND_MARKER) nvtx::admitNewRanges(client.slot());
  return CUPTI_SUCCESS;
}

CUptiResult setKindInContext(CUcontext handle, CUpti_ActivityKind kind, bool enabled) {
  const model::Context* context = model::contextOf(handle);
  if (context == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  if (!isKind(kind)) return enabled ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
  // As NVIDIA's library does. Clients take it as the sign to enable the kind globally.
  if (kind == CUPTI_ACTIVITY_KIND_MARKER || kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT ||
      kind == CUPTI_ACTIVITY_KIND_ENVIRONMENT)
    return CUPTI_ERROR_INVALID_KIND;
  Client& client = Client::current();
  if (enabled && client.activity.wantsIn(context->id, rivalOf(kind)))
    return CUPTI_ERROR_NOT_COMPATIBLE;
  const CUptiResult result = enabled ? prepareKind(client, kind) : CUPTI_SUCCESS;
  if (result != CUPTI_SUCCESS) return result;
  if (!client.activity.contextChoices.choose(context->id, kind, enabled)) {
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
  }
  dispatch::updateGates();
  if (enabled) cuda::prepareIdleContexts();
  return CUPTI_SUCCESS;
}

CUptiResult setApi(CUpti_CallbackDomain domain, CUpti_CallbackId id, uint8_t enable) {
  return guarded([&] {
    if (id >= client::idCount(domain)) return CUPTI_ERROR_INVALID_PARAMETER;
    const client::ActivityState& activity = Client::current().activity;
    if (enable != 0 && activity.lacksFieldsFor(client::ActivityState::kindOf(domain)))
      return CUPTI_ERROR_NOT_COMPATIBLE;
    const CUptiResult result = enable != 0 ? prepareToEnable() : CUPTI_SUCCESS;
    if (result != CUPTI_SUCCESS) return result;
    Client::current().activity.setApi(domain, id, enable != 0);
    dispatch::updateGates();
    return CUPTI_SUCCESS;
  });
}

}  // namespace

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return guarded([&] { return setKind(kind, true); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return guarded([&] { return setKind(kind, false); });
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  return guarded([&] {
    Client& client = Client::current();
    const CUptiResult result = setKind(kind, true);
    if (result == CUPTI_SUCCESS && client.activity.bufferCallbacks != nullptr) {
      cuda::reportExisting(kind, client.slot());
    }
    return result;
  });
}

CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind) {
  return guarded([&] { return setKindInContext(context, kind, true); });
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind) {
  return guarded([&] { return setKindInContext(context, kind, false); });
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable) {
  return setApi(CUPTI_CB_DOMAIN_DRIVER_API, cbid, enable);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable) {
  return setApi(CUPTI_CB_DOMAIN_RUNTIME_API, cbid, enable);
}

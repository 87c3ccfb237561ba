#include "dispatch/gates.h"

#include <mutex>

#include "base/per_process.h"
#include "client/activity_state.h"
#include "client/subscriber.h"
#include "dispatch/driver_start.h"
#include "graph/copied_executable.h"
#include "model/event.h"
#include "model/function.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/work/graph_building.h"
#include "timing/stream_timer.h"

namespace tracecup::intercept {
namespace {

struct GateLock {
  std::mutex mutex;
};

// Returns the clients that want any record.
ClientSet updateWantedKinds() {
  ClientSet withRecords;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    if (activity::Recording::of(slot).wantsApiRecords()) withRecords.insert(slot);
  }
  for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; ++kind) {
    bool wanted = false;
    for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
      if (!activity::Recording::of(slot).wantsAnywhere(static_cast<CUpti_ActivityKind>(kind)))
        continue;
      wanted = true;
      withRecords.insert(slot);
    }
    wantedKinds.set(kind, wanted);
  }
  return withRecords;
}

ClientSet subscribersTo(std::initializer_list<CUpti_CallbackDomain> domains) {
  ClientSet subscribers;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    for (const CUpti_CallbackDomain domain : domains) {
      if (callback::Subscriber::of(slot).wantsAny(domain)) subscribers.insert(slot);
    }
  }
  return subscribers;
}

bool anyClientWantsRawTimes() {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    if (activity::Recording::of(slot).wantsRawTimes) return true;
  }
  return false;
}

bool anyClientWantsNodes() {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    if (recording.wants(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) continue;
    for (const CUpti_ActivityKind kind :
         {CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
          CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
      if (recording.wantsAnywhere(kind)) return true;
    }
  }
  return false;
}

bool anyGraphCallbackIsWatched() {
  for (int id = CUPTI_CBID_RESOURCE_GRAPH_CREATED; id < CUPTI_CBID_RESOURCE_SIZE; ++id) {
    if (resourceIsWatched(static_cast<CUpti_CallbackIdResource>(id))) return true;
  }
  return false;
}

}  // namespace

void updateGates() {
  const std::lock_guard lock(perProcess<GateLock>().mutex);
  const ClientSet withRecords = updateWantedKinds();
  const ClientSet withCallbacks =
      subscribersTo({CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API});
  const bool gpuWork =
      isWanted(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || isWanted(CUPTI_ACTIVITY_KIND_MEMCPY2) ||
      isWanted(CUPTI_ACTIVITY_KIND_MEMSET) || isWanted(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  const bool events =
      isWanted(CUPTI_ACTIVITY_KIND_CUDA_EVENT) || isWanted(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  // What was not watched meanwhile may have changed.
  if (gpuWork && !gpuWorkIsTraced) {
    timing::Timeline::breakAll();
    ++model::attributeEpoch;
  }
  if (events && !eventsAreWatched) model::forgetAllEvents();

  const bool nodes = anyClientWantsNodes();
  if (!nodes && graph::nodesAreTraced) stopTracingNodes();

  gpuWorkIsTraced = gpuWork;
  graph::nodesAreTraced = nodes;
  timing::gpuClockIsWanted = anyClientWantsRawTimes();
  eventsAreWatched = events;
  modulesAreWatched = isWanted(CUPTI_ACTIVITY_KIND_MEMORY2) ||
                      resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_LOADED) ||
                      resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  graphsAreWatched = anyGraphCallbackIsWatched();
  nestedCallsAreWatched = graphsAreWatched || awaitsDriverStart ||
                          !subscribersTo({CUPTI_CB_DOMAIN_DRIVER_API}).isEmpty();
  clientsWithApiCallbacks = withCallbacks;
  clientsWithRecords = withRecords;
  anythingIsTraced = !withCallbacks.isEmpty() || !withRecords.isEmpty() || modulesAreWatched ||
                     graphsAreWatched || !subscribersTo({CUPTI_CB_DOMAIN_SYNCHRONIZE}).isEmpty() ||
                     (awaitsDriverStart && resourceIsWatched(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED));
  plainDriverCallsAreWatched =
      anythingIsTraced && (nestedCallsAreWatched || !withRecords.isEmpty());
}

}  // namespace tracecup::intercept

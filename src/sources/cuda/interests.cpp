#include "sources/cuda/interests.h"

#include <algorithm>
#include <atomic>

#include "client/client.h"
#include "delivery/exit.h"
#include "delivery/worker.h"
#include "dispatch/gates.h"
#include "graph/copied_executable.h"
#include "graph/stamps/progress.h"
#include "model/event.h"
#include "sources/cuda/reports/environment.h"
#include "sources/cuda/reports/memory_records.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/graph_building.h"
#include "timing/device_timer.h"
#include "timing/polling/laziness.h"

namespace tracecup::cuda {
namespace {

using client::Client;
using dispatch::isWanted;

struct Interests {
  std::atomic<bool> events = false;
  std::atomic<bool> eventTimes = false;
  std::atomic<bool> modules = false;
  std::atomic<bool> graphs = false;
};

constinit Interests interests;

bool wantsNodes(const Client& client) {
  constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                              CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                              CUPTI_ACTIVITY_KIND_MEMSET, records::kHostNodeKind};
  return !client.activity.wants(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) &&
         std::ranges::any_of(kKinds,
                             [&](auto kind) { return client.activity.wantsAnywhere(kind); });
}

bool wantsEventTimes(const Client& client) {
  return client.activity.wants(CUPTI_ACTIVITY_KIND_CUDA_EVENT) &&
         client.activity.has(client::Attribute::kEventTimes);
}

bool wantsExactTimes(const Client& client) {
  return !client.activity.allowsLazyPolling &&
         (wantsNodes(client) || client.activity.wants(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) ||
          wantsEventTimes(client));
}

bool wantsGraphProgress(const Client& client) { return client.activity.wantsGraphProgress; }
bool wantsRawTimes(const Client& client) { return client.activity.wantsRawTimes; }

bool anyGraphCallbackIsWatched() {
  for (int id = CUPTI_CBID_RESOURCE_GRAPH_CREATED; id <= CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS;
       ++id) {
    if (id != CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED &&
        resourceIsWatched(static_cast<CUpti_CallbackIdResource>(id)))
      return true;
  }
  return false;
}

void followGpuWork() {
  graph::requestProgress(std::ranges::any_of(Client::all(), wantsGraphProgress));
  const bool nodes = std::ranges::any_of(Client::all(), wantsNodes);
  if (!nodes && graph::nodesAreTraced()) stopTracingNodes();
  setGpuWorkTraced(isWanted(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
                   isWanted(CUPTI_ACTIVITY_KIND_MEMCPY2) || isWanted(CUPTI_ACTIVITY_KIND_MEMSET) ||
                   isWanted(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) || nodes || interests.eventTimes);
  // Work that is still running when the last client stops is timed as it was submitted.
  if (gpuWorkIsTraced())
    timing::setLazyPolling(std::ranges::none_of(Client::all(), wantsExactTimes));
  if (nodes) graph::beginNodeTracing();
  timing::requestGpuClock(std::ranges::any_of(Client::all(), wantsRawTimes));
}

}  // namespace

bool followClients() {
  interests.eventTimes = std::ranges::any_of(Client::all(), wantsEventTimes);
  followGpuWork();
  const bool samples = isWanted(CUPTI_ACTIVITY_KIND_ENVIRONMENT);
  if (samples) delivery::expectRecords();
  delivery::Worker::setSampler(samples ? sampleEnvironment : nullptr);
  const bool events =
      isWanted(CUPTI_ACTIVITY_KIND_CUDA_EVENT) || isWanted(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  // They may have been recorded again while they were not watched.
  if (events && !interests.events) model::forgetAllRecordings();
  interests.events = events;
  interests.modules = variablesAreWanted() || isWanted(CUPTI_ACTIVITY_KIND_MODULE) ||
                      isWanted(CUPTI_ACTIVITY_KIND_FUNCTION) ||
                      resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_LOADED) ||
                      resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  interests.graphs = anyGraphCallbackIsWatched();
  return interests.modules || interests.graphs ||
         resourceIsWatched(CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED) ||
         !dispatch::subscribersTo({CUPTI_CB_DOMAIN_SYNCHRONIZE}).isEmpty() ||
         (dispatch::awaitsDriverStart() && resourceIsWatched(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED));
}

bool eventsAreWatched() { return interests.events; }

bool eventsAreTimed() { return interests.eventTimes; }

bool modulesAreWatched() { return interests.modules; }

bool graphsAreWatched() { return interests.graphs; }

}  // namespace tracecup::cuda

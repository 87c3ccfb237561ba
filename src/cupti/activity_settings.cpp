// CUPTI's Activity API: the times and ids that records carry.
#include <cupti.h>

#include "client/client.h"
#include "client/external_ids.h"
#include "cupti/guarded.h"
#include "delivery/collector.h"
#include "dispatch/gates.h"
#include "sources/cuda/work/idle_moment.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

bool isExternalKind(CUpti_ExternalCorrelationKind kind) {
  return kind > CUPTI_EXTERNAL_CORRELATION_KIND_INVALID &&
         kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE;
}

}  // namespace

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  return answer(timestamp, [] { return Client::current().activity.now(); });
}

// No header declares it. NVIDIA's library accepts 2 too, which changes nothing in its records.
extern "C" CUptiResult cuptiActivityEnableRawTimestamps(uint8_t mode) {
  return guarded([&] {
    if (mode > 2) return CUPTI_ERROR_INVALID_PARAMETER;
    if (mode == 2) return CUPTI_SUCCESS;
    delivery::Collector::instance().collectFinished();  // That work belongs to the old clock.
    Client::current().activity.wantsRawTimes = mode == 1;
    dispatch::updateGates();
    cuda::prepareIdleContexts();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  if (type != CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT &&
      type != CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) {
    return remembered(CUPTI_ERROR_NOT_SUPPORTED);
  }
  Client::current().activity.threadIdType = type;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType* type) {
  return answer(type, [] { return Client::current().activity.threadIdType.load(); });
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
  return guarded([&] {
    if (!isExternalKind(kind)) return CUPTI_ERROR_INVALID_PARAMETER;
    const bool pushed = client::pushExternalId(Client::current().activity, kind, id);
    return pushed ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
  });
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t* lastId) {
  return guarded([&] {
    if (!isExternalKind(kind)) return CUPTI_ERROR_INVALID_PARAMETER;
    const auto popped = client::popExternalId(Client::current().activity, kind);
    if (!popped) return CUPTI_ERROR_QUEUE_EMPTY;
    if (lastId != nullptr) *lastId = *popped;
    return CUPTI_SUCCESS;
  });
}

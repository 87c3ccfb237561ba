#include "client/activity_state.h"

#include <array>

#include "base/thread_identity.h"
#include "client/clock.h"

namespace tracecup::client {

void ActivityState::setKind(CUpti_ActivityKind kind, bool enabled) {
  contextChoices.forgetKind(kind);
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER) return driverApis_.setAll(enabled);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) return runtimeApis_.setAll(enabled);
  kinds_.set(kind, enabled);
}

void ActivityState::setApi(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) return driverApis_.set(id, enabled);
  runtimeApis_.set(id, enabled);
}

bool ActivityState::hasAnyOf(CUpti_ActivityKind kind) const {
  return wantsAnywhere(kind) || (kind == CUPTI_ACTIVITY_KIND_DRIVER && driverApis_.any()) ||
         (kind == CUPTI_ACTIVITY_KIND_RUNTIME && runtimeApis_.any());
}

bool ActivityState::hasAnyKind() const {
  for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; ++kind) {
    if (hasAnyOf(static_cast<CUpti_ActivityKind>(kind))) return true;
  }
  return false;
}

records::Choice ActivityState::choiceIn(uint32_t contextId) const {
  const auto has = [&](CUpti_ActivityKind kind) { return wantsIn(contextId, kind); };
  records::Choice choice{.copies = has(CUPTI_ACTIVITY_KIND_MEMCPY),
                         .fills = has(CUPTI_ACTIVITY_KIND_MEMSET),
                         .wholeGraphs = has(CUPTI_ACTIVITY_KIND_GRAPH_TRACE),
                         .hostNodes = has(records::kHostNodeKind),
                         .timedEvents = has(CUPTI_ACTIVITY_KIND_CUDA_EVENT) &&
                                        attributes.get(Attribute::kEventTimes) != 0};
  // Copies between devices come with the other copies, as PyTorch enables only MEMCPY.
  choice.peerCopies = (choice.copies && !lacksFieldsFor(CUPTI_ACTIVITY_KIND_MEMCPY2)) ||
                      has(CUPTI_ACTIVITY_KIND_MEMCPY2);
  for (const auto kind : {CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}) {
    if (has(kind)) choice.kernels = kind;
  }
  return choice;
}

uint64_t ActivityState::now(Nanoseconds wallTime) const {
  const CUpti_TimestampCallbackFunc own = clock;
  return own == nullptr && wallTime != 0 ? wallTime : readClientClock(own);
}

uint32_t ActivityState::threadId() const {
  const ThreadIdentity& thread = ThreadIdentity::current();
  return threadIdType == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? thread.systemId : thread.pthreadId;
}

void ActivityState::disableAll() {
  kinds_.setAll(false);
  contextChoices.forgetAll();
  driverApis_.setAll(false);
  runtimeApis_.setAll(false);
}

void ActivityState::reset() {
  disableAll();
  ++generation_;
  bufferCallbacks = nullptr;
  layouts = nullptr;
  endsWithSubscription = false;
  clock = nullptr;
  threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  deliveryPeriod = 0;
  wantsRawTimes = false;
  wantsNvtxPayloads = false;
  isLossless = allowsLazyPolling = wantsGraphProgress = wantsAllocations = false;
  stacks = 0;
  samplePeriod = 0;
  endCallback = nullptr;
  attributes.reset();
}

}  // namespace tracecup::client

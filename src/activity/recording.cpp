#include "activity/recording.h"

#include <algorithm>
#include <array>

#include "base/thread_identity.h"
#include "timing/client_clock.h"

namespace tracecup::activity {
namespace {

constinit std::array<Recording, kMaxClients> recordings;

}  // namespace

Recording& Recording::of(ClientSlot slot) { return recordings[slot]; }

ClientSlot Recording::slot() const { return static_cast<ClientSlot>(this - recordings.data()); }

void Recording::setKind(CUpti_ActivityKind kind, bool enabled) {
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER) return driverApis_.setAll(enabled);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) return runtimeApis_.setAll(enabled);
  kinds_.set(kind, enabled);
}

void Recording::setApi(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) return driverApis_.set(id, enabled);
  runtimeApis_.set(id, enabled);
}

bool Recording::wantsGpuWork() const {
  return wants(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || wants(CUPTI_ACTIVITY_KIND_MEMCPY2) ||
         wants(CUPTI_ACTIVITY_KIND_MEMSET);
}

bool Recording::wantsAnything() const {
  return kinds_.any() || driverApis_.any() || runtimeApis_.any();
}

uint64_t Recording::now() const { return timing::readClientClock(clock); }

uint32_t Recording::threadId() const {
  const ThreadIdentity& thread = ThreadIdentity::current();
  return threadIdType == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? thread.systemId : thread.pthreadId;
}

void Recording::disableAll() {
  kinds_.setAll(false);
  driverApis_.setAll(false);
  runtimeApis_.setAll(false);
}

void Recording::reset() {
  disableAll();
  ++generation_;
  requestBuffer = nullptr;
  completeBuffer = nullptr;
  clock = nullptr;
  threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  attributes.reset();
}

bool anyClientWants(CUpti_ActivityKind kind) {
  return std::any_of(recordings.begin(), recordings.end(),
                     [kind](const Recording& recording) { return recording.wants(kind); });
}

}  // namespace tracecup::activity

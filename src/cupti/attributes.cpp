// CUPTI's Activity API: attributes, and the older functions that stand for some of them.
#include <cupti.h>

#include <cstring>

#include "base/text/format.h"
#include "client/client.h"
#include "cupti/guarded.h"
#include "delivery/collector.h"
#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "sources/cuda/work/idle_moment.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Attribute;
using client::Client;

namespace {

uint64_t subscriberState() {
  const Client& client = Client::current();
  bool anyShares = false;
  for (const ClientSlot slot : client.peers()) anyShares |= Client::at(slot).isOfSubscription();
  if (anyShares) return 1;
  return client.subscriber.handle() != nullptr ? 0 : 2;
}

uint64_t valueOf(Attribute attribute) {
  const client::ActivityState& activity = Client::current().activity;
  switch (attribute) {
    case Attribute::kUserDefinedRecords:
      return activity.layouts != nullptr ? 1 : 0;
    case Attribute::kSubscriberState:
      return subscriberState();
    case Attribute::kThreadIdType:
      return activity.threadIdType;
    case Attribute::kClock:
      return reinterpret_cast<uintptr_t>(activity.clock.load());
    default:
      return activity.attributes.get(attribute);
  }
}

CUptiResult setUserDefinedRecords(client::ActivityState& activity, bool enabled) {
  if (enabled == (activity.layouts != nullptr)) return CUPTI_SUCCESS;
  // A kind that is enabled already has no fields chosen.
  if (enabled && (activity.hasAnyKind() || records::fieldsOf(CUPTI_ACTIVITY_KIND_KERNEL).empty()))
    return CUPTI_ERROR_NOT_COMPATIBLE;
  // What has been recorded keeps the form that was asked for.
  delivery::flush(activity.slot(), false);
  activity.layouts = enabled ? records::FieldLayouts::none() : nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult setClock(Client& client, CUpti_TimestampCallbackFunc clock) {
  // Work that has finished belongs to the old clock.
  delivery::Collector::instance().collectFinished();
  client.activity.clock = clock;
  delivery::Collector::instance().startClock(client.slot());
  return CUPTI_SUCCESS;
}

CUptiResult refuseIfSet(uint64_t value, const char* what) {
  if (value == 0) return CUPTI_SUCCESS;
  warn(diagnostic::kNotSupported, formatted("{} needs NVIDIA's library", what));
  return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult set(Attribute attribute, uint64_t value) {
  Client& client = Client::current();
  switch (attribute) {
    case Attribute::kUserDefinedRecords:
      return setUserDefinedRecords(client.activity, value != 0);
    case Attribute::kSubscriberState:
      return CUPTI_ERROR_INVALID_PARAMETER;
    case Attribute::kThreadIdType:
      return cuptiSetThreadIdType(static_cast<CUpti_ActivityThreadIdType>(value));
    case Attribute::kClock:
      return setClock(client, reinterpret_cast<CUpti_TimestampCallbackFunc>(value));
    case Attribute::kHardwareEvents:
      return refuseIfSet(value, "tracing with hardware events");
    case Attribute::kAllocationSource:
      return refuseIfSet(value, "the source of allocations");
    case Attribute::kLatencyTimes:
      return refuseIfSet(value, "the time at which a kernel was queued or submitted");
    case Attribute::kGraphicsMode:
      return refuseIfSet(value, "tracing CUDA in graphics");
    case Attribute::kLaunchAttributes:
      return refuseIfSet(value, "a kernel's access policy window");
    case Attribute::kEventTimes:
      if (!TRACECUP_HAS_NEWEST_CUPTI) return refuseIfSet(value, "an event's time");
      client.activity.attributes.set(attribute, value);
      dispatch::updateGates();
      cuda::prepareIdleContexts();
      return CUPTI_SUCCESS;
    case Attribute::kDeviceGraphs:
      if (value != 0) cuptiActivityEnableDeviceGraph(1);
      [[fallthrough]];
    default:
      client.activity.attributes.set(attribute, value);
      return CUPTI_SUCCESS;
  }
}

CUptiResult setFlag(Attribute attribute, uint8_t enable) {
  return guarded([&] { return set(attribute, enable != 0 ? 1 : 0); });
}

template <typename Access>
CUptiResult accessAttribute(CUpti_ActivityAttribute attribute, const size_t* valueSize,
                            const void* value, Access access) {
  static_assert(std::endian::native == std::endian::little);
  return guarded([&] {
    const size_t size = client::Attributes::sizeOf(attribute);
    if (size == 0 || valueSize == nullptr || value == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    if (*valueSize < size) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    return access(static_cast<Attribute>(attribute), size);
  });
}

}  // namespace

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attr, size_t* valueSize,
                                      void* value) {
  return accessAttribute(attr, valueSize, value, [&](Attribute attribute, size_t size) {
    const uint64_t stored = valueOf(attribute);
    std::memcpy(value, &stored, size);
    *valueSize = size;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t* valueSize,
                                      void* value) {
  return accessAttribute(attr, valueSize, value, [&](Attribute attribute, size_t size) {
    uint64_t given = 0;
    std::memcpy(&given, value, size);
    return set(attribute, given);
  });
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp) {
  return guarded([&] {
    if (funcTimestamp == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    return setClock(Client::current(), funcTimestamp);
  });
}

#if TRACECUP_HAS_NEWEST_CUPTI
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable) {
  return setFlag(Attribute::kEventTimes, enable);
}
#endif

CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t enable) {
  return setFlag(Attribute::kAllSyncRecords, enable);
}

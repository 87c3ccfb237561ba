// CUPTI's questions about what is enabled, and about its own records.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include <algorithm>

#include "client/client.h"
#include "client/domains.h"
#include "cupti/guarded.h"
#include "records/layouts.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

// Lists the values below `end` that a subscriber has enabled. Null stands for all of them.
template <typename Value, typename IsEnabled>
CUptiResult listEnabled(CUpti_SubscriberHandle subscriber, uint32_t end, Value* buffer,
                        const uint32_t* bufferBytes, uint32_t* count, IsEnabled isEnabled) {
  const Client* only = Client::fromSubscription(subscriber);
  if (end == 0 || (subscriber != nullptr && only == nullptr) ||
      (buffer != nullptr && bufferBytes == nullptr))
    return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  return answer(count, [&] {
    const ClientSet clients = only != nullptr ? ClientSet(only->slot()) : Client::current().peers();
    const size_t room = buffer != nullptr ? *bufferBytes / sizeof(Value) : 0;
    uint32_t found = 0;
    for (uint32_t number = 1; number < end; ++number) {
      const auto value = static_cast<Value>(number);
      bool enabled = false;
      for (const ClientSlot slot : clients) enabled |= isEnabled(Client::at(slot), value);
      if (enabled && found < room) buffer[found] = value;
      found += enabled ? 1 : 0;
    }
    return found;
  });
}

struct OlderLayout {
  CUpti_ActivityKind kind;
  // The first version that has a newer one.
  uint32_t until;
  size_t size;
};

// Oldest first.
constexpr std::array kOlderLayouts{
    OlderLayout{CUPTI_ACTIVITY_KIND_KERNEL, 130100, sizeof(CUpti_ActivityKernel10)},
    OlderLayout{CUPTI_ACTIVITY_KIND_CONTEXT, 130100, sizeof(CUpti_ActivityContext3)},
    OlderLayout{CUPTI_ACTIVITY_KIND_DEVICE, 130200, sizeof(CUpti_ActivityDevice5)},
    OlderLayout{CUPTI_ACTIVITY_KIND_KERNEL, 130300, sizeof(CUpti_ActivityKernel11)},
    OlderLayout{CUPTI_ACTIVITY_KIND_KERNEL, 130400, sizeof(CUpti_ActivityKernel12)},
    OlderLayout{CUPTI_ACTIVITY_KIND_MEMCPY, 130400, sizeof(CUpti_ActivityMemcpy6)},
    OlderLayout{CUPTI_ACTIVITY_KIND_MEMSET, 130400, sizeof(CUpti_ActivityMemset4)},
    OlderLayout{CUPTI_ACTIVITY_KIND_MEMCPY2, 130501, sizeof(CUpti_ActivityMemcpyPtoP4)},
    OlderLayout{CUPTI_ACTIVITY_KIND_CUDA_EVENT, 130501, sizeof(CUpti_ActivityCudaEvent2)},
};

}  // namespace

CUptiResult cuptiActivityGetEnabledKinds(CUpti_SubscriberHandle subscriber,
                                         CUpti_ActivityKind* buffer, uint32_t* bufferSize,
                                         uint32_t* enabledKindsCount) {
  return listEnabled(
      subscriber, CUPTI_ACTIVITY_KIND_COUNT, buffer, bufferSize, enabledKindsCount,
      [](const Client& client, CUpti_ActivityKind kind) { return client.activity.hasAnyOf(kind); });
}

CUptiResult cuptiGetEnabledCallbacks(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                     CUpti_CallbackId* buffer, uint32_t* bufferSize,
                                     uint32_t* enabledCallbacksCount) {
  return listEnabled(subscriber, client::idCount(domain), buffer, bufferSize, enabledCallbacksCount,
                     [&](const Client& client, CUpti_CallbackId id) {
                       return client.subscriber.wants(domain, id);
                     });
}

CUptiResult cuptiIsTracingSessionRunning(uint8_t* isRunning) {
  return answer(isRunning, [] {
    uint8_t any = 0;
    for (const ClientSlot slot : Client::current().peers()) {
      const Client& client = Client::at(slot);
      if (client.subscriber.handle() != nullptr || client.activity.bufferCallbacks != nullptr ||
          client.activity.hasAnyKind())
        any = 1;
    }
    return any;
  });
}

CUptiResult cuptiActivityGetStructSize(CUpti_ActivityKind activityKind, uint32_t version,
                                       size_t* activityStructSize) {
  if (activityStructSize == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  if (version == 0) version = CUPTI_API_VERSION;
  if (version < 130000) return remembered(CUPTI_ERROR_NOT_SUPPORTED);
  const CUpti_ActivityKind kind = activityKind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                      ? CUPTI_ACTIVITY_KIND_KERNEL
                                      : activityKind;
  const auto* older = std::ranges::find_if(kOlderLayouts, [&](const OlderLayout& each) {
    return each.kind == kind && version < each.until;
  });
  const size_t size = older != kOlderLayouts.end() ? older->size : records::recordSize(kind);
  if (size == 0) return remembered(CUPTI_ERROR_INVALID_KIND);
  *activityStructSize = size;
  return CUPTI_SUCCESS;
}
#endif

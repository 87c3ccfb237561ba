// CUPTI's Callback API.
#include <cupti.h>

#include <cstdio>
#include <vector>

#include "base/interned.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "client/client.h"
#include "client/domains.h"
#include "cupti/client_lifetime.h"
#include "cupti/guarded.h"
#include "cupti/support.h"
#include "dispatch/gates.h"
#include "sources/nvtx/xla.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;
using client::Subscriber;

namespace {

struct SupportedDomains {
  SupportedDomains() {
    for (int domain = CUPTI_CB_DOMAIN_INVALID + 1; domain < CUPTI_CB_DOMAIN_SIZE; ++domain) {
      if (supportOf("domain", domain) != tables::Support::kSupported) continue;
      list.push_back(static_cast<CUpti_CallbackDomain>(domain));
    }
  }
  std::vector<CUpti_CallbackDomain> list;
};

// The subscriber that keeps a new one out, or null.
const Client* rivalOfNew(bool allowsOthers) {
  for (const ClientSlot slot : Client::current().peers()) {
    const Client& peer = Client::at(slot);
    if (peer.subscriber.handle() != nullptr && !(allowsOthers && peer.isOfSubscription()))
      return &peer;
  }
  return nullptr;
}

// Older clients' parameters end before this field.
bool allowsOthers([[maybe_unused]] const CUpti_SubscriberParams& params) {
#if TRACECUP_HAS_NEWEST_CUPTI
  return params.structSize > offsetof(CUpti_SubscriberParams, allowMultipleSubscribers) &&
         params.allowMultipleSubscribers != 0;
#else
  return false;
#endif
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* userData,
                      const CUpti_SubscriberParams& params) {
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const char* name = params.subscriberName != nullptr ? params.subscriberName : "<not provided>";
  const char* label = intern(formatted("CUPTI for {:.{}}", name, CUPTI_SUBSCRIBER_NAME_MAX_LEN));
  struct Subscribing {
    std::mutex mutex;
  };
  const std::lock_guard lock(perProcess<Subscribing>().mutex);
  if (const Client* first = rivalOfNew(false);
      first != nullptr && params.oldSubscriberName != nullptr)
    std::snprintf(params.oldSubscriberName, params.oldSubscriberSize, "%s",
                  first->subscriber.name());
  // Tools use this error as a lock against each other.
  if (rivalOfNew(allowsOthers(params)) != nullptr)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  Client* client = &Client::at(*Client::current().peers().begin());
  if (client->slot() == kClassicClient && allowsOthers(params)) {
    const Nanoseconds period = client->activity.deliveryPeriod;
    client = Client::create(true);
    if (client == nullptr) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    client->activity.deliveryPeriod = period;
  }
  CUpti_SubscriberHandle created = client->subscriber.subscribe(function, userData, label);
  if (created == nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  // It is owed every diagnostic, whatever an earlier subscriber in this slot was told.
  client->nextDiagnostic() = 0;
  *handle = created;
  nvtx::warnIfJaxLosesAnnotations();
  return CUPTI_SUCCESS;
}

// Runs `change` on a live subscriber, if what it turns on can work.
template <typename Change>
CUptiResult changeSubscriber(CUpti_SubscriberHandle handle, uint32_t enable, Change change) {
  return guarded([&] {
    Client* client = Client::fromSubscription(handle);
    if (client == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    CUptiResult result = enable != 0 ? prepareToEnable() : CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS) result = change(client->subscriber);
    dispatch::updateGates();
    client::noteChangeOfSubscriber();
    return result;
  });
}

void setDomain(Subscriber& subscriber, CUpti_CallbackDomain domain, bool enabled) {
  for (CUpti_CallbackId id = 0; id < client::idCount(domain); ++id) {
    subscriber.enable(domain, id, enabled);
  }
}

}  // namespace

CUptiResult cuptiSupportedDomains(size_t* domainCount, CUpti_DomainTable* domainTable) {
  return guarded([&] {
    if (domainCount == nullptr || domainTable == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    auto& domains = perProcess<SupportedDomains>().list;
    *domainCount = domains.size();
    *domainTable = domains.data();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* userdata) {
  return guarded([&] { return subscribe(subscriber, callback, userdata, {}); });
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                              void* userdata, CUpti_SubscriberParams* pParams) {
  return guarded([&] {
    if (pParams == nullptr) return subscribe(subscriber, callback, userdata, {});
    if (pParams->structSize <= offsetof(CUpti_SubscriberParams, oldSubscriberSize))
      return CUPTI_ERROR_INVALID_PARAMETER;
    return subscribe(subscriber, callback, userdata, *pParams);
  });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  return guarded([&] {
    if (!Subscriber::wasIssued(subscriber)) return CUPTI_ERROR_INVALID_PARAMETER;
    // JAX unsubscribes after Finalize, which has ended the subscription already.
    Client* client = Client::fromSubscription(subscriber);
    if (client == nullptr) return CUPTI_SUCCESS;
    if (client->isOfSubscription() || client->activity.endsWithSubscription) {
      finalize(*client, subscriber);
    } else if (client->subscriber.claimEndOf(subscriber)) {
      client->subscriber.unsubscribe();
    }
    dispatch::updateGates();
    client::noteChangeOfSubscriber();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetCallbackState(uint32_t* enable, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
  const Client* live = Client::fromSubscription(subscriber);
  if (live == nullptr || cbid >= client::idCount(domain)) {
    return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  }
  return answer(enable, [&] { return live->subscriber.wants(domain, cbid) ? 1U : 0U; });
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
  return changeSubscriber(subscriber, enable, [&](Subscriber& live) {
    if (cbid >= client::idCount(domain)) return CUPTI_ERROR_INVALID_PARAMETER;
    // Clients stop at any error here, so an id that never fires gets only a diagnostic.
    if (enable != 0 && checkSupport("domain", domain) == CUPTI_SUCCESS &&
        domain == CUPTI_CB_DOMAIN_RESOURCE && cbid != CUPTI_CBID_RESOURCE_INVALID) {
      checkSupport("resource", cbid);
    }
    live.enable(domain, cbid, enable != 0);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
  return changeSubscriber(subscriber, enable, [&](Subscriber& live) {
    if (client::idCount(domain) == 0) return CUPTI_ERROR_INVALID_PARAMETER;
    const CUptiResult result = enable != 0 ? checkSupport("domain", domain) : CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS) setDomain(live, domain, enable != 0);
    return result;
  });
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber) {
  return changeSubscriber(subscriber, enable, [&](Subscriber& live) {
    for (int domain = CUPTI_CB_DOMAIN_INVALID + 1; domain < CUPTI_CB_DOMAIN_SIZE; ++domain) {
      setDomain(live, static_cast<CUpti_CallbackDomain>(domain), enable != 0);
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  if (name != nullptr) *name = client::callbackName(domain, cbid);
  return remembered(name != nullptr && *name != nullptr ? CUPTI_SUCCESS
                                                        : CUPTI_ERROR_INVALID_PARAMETER);
}

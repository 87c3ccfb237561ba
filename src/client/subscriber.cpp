#include "client/subscriber.h"

#include <algorithm>

#include "client/current.h"

namespace tracecup::client {
namespace {

constinit std::atomic<uintptr_t> lastSubscription = 0;

}  // namespace

bool Subscriber::wasIssued(CUpti_SubscriberHandle handle) {
  return handle != nullptr && reinterpret_cast<uintptr_t>(handle) <= lastSubscription;
}

CUpti_SubscriberHandle Subscriber::subscribe(CUpti_CallbackFunc function, void* userData,
                                             const char* name) {
  if (claimed_.exchange(true)) return nullptr;
  function_ = function;
  userData_ = userData;
  name_ = name;
  auto* handle = reinterpret_cast<CUpti_SubscriberHandle>(++lastSubscription);
  unended_ = handle;
  handle_ = handle;
  return handle;
}

bool Subscriber::claimEndOf(CUpti_SubscriberHandle subscription) {
  return subscription != nullptr && unended_.compare_exchange_strong(subscription, nullptr);
}

void Subscriber::unsubscribe() {
  handle_ = nullptr;
  disableAll();
  claimed_ = false;
}

void Subscriber::disableAll() {
  for (auto& domain : enabled_) domain.setAll(false);
}

void Subscriber::enable(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled) {
  enabled_.at(domain).set(id, enabled);
}

void Subscriber::notify(CUpti_SubscriberHandle subscription, CUpti_CallbackDomain domain,
                        CUpti_CallbackId id, const void* data) const {
  const CUpti_CallbackFunc function = function_;
  void* userData = userData_;
  // Checked last, so that the function and its data belong to the same subscription.
  if (function == nullptr || !wants(domain, id) || subscription == nullptr ||
      handle_ != subscription) {
    return;
  }
  const InSubscriberCallback inside(slot_);
  function(userData, domain, id, data);
}

}  // namespace tracecup::client

#include "client/subscriber.h"

#include <algorithm>

#include "base/scoped_value.h"

namespace tracecup::callback {
namespace {

constinit std::array<Subscriber, kMaxClients> subscribers;
constinit std::atomic<uintptr_t> lastSubscription = 0;

}  // namespace

Subscriber& Subscriber::of(ClientSlot slot) { return subscribers[slot]; }

ClientSlot Subscriber::slot() const { return static_cast<ClientSlot>(this - subscribers.data()); }

Subscriber* Subscriber::fromHandle(CUpti_SubscriberHandle handle) {
  for (Subscriber& subscriber : subscribers) {
    if (handle != nullptr && subscriber.handle_ == handle) return &subscriber;
  }
  return nullptr;
}

bool Subscriber::hasEnded(CUpti_SubscriberHandle handle) {
  const bool wasIssued =
      handle != nullptr && reinterpret_cast<uintptr_t>(handle) <= lastSubscription;
  return wasIssued && fromHandle(handle) == nullptr;
}

CUpti_SubscriberHandle Subscriber::subscribe(CUpti_CallbackFunc function, void* userData,
                                             const char* name) {
  if (claimed_.exchange(true)) return nullptr;
  function_ = function;
  userData_ = userData;
  name_ = name;
  auto* handle = reinterpret_cast<CUpti_SubscriberHandle>(++lastSubscription);
  handle_ = handle;
  return handle;
}

void Subscriber::unsubscribe() {
  if (handle_.exchange(nullptr) == nullptr) return;
  for (auto& domain : enabled_) domain.setAll(false);
  claimed_ = false;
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
  const ScopedValue inside(callbackDepth, callbackDepth + 1);
  const ScopedValue client(currentClient, slot());
  function(userData, domain, id, data);
}

bool anySubscriberWants(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return std::any_of(subscribers.begin(), subscribers.end(),
                     [&](const Subscriber& subscriber) { return subscriber.wants(domain, id); });
}

void notifyAll(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  for (const Subscriber& subscriber : subscribers) {
    subscriber.notify(subscriber.handle(), domain, id, data);
  }
}

}  // namespace tracecup::callback

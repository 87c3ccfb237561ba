#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/flag_set.h"
#include "records/client_slot.h"

namespace tracecup::client {

// One client's side of the Callback API. It takes no lock, so a callback may call anything.
class Subscriber {
 public:
  // Whether it is the handle of a live or a past subscription.
  static bool wasIssued(CUpti_SubscriberHandle handle);

  explicit constexpr Subscriber(ClientSlot slot) : slot_(slot) {}

  // Null if the client has a subscription already. `name` must be interned.
  CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc function, void* userData, const char* name);
  // True for the first caller only, who must then call unsubscribe().
  bool claimEndOf(CUpti_SubscriberHandle subscription);
  void unsubscribe();
  void disableAll();

  // Null while there is no subscription. A handle is never used twice.
  CUpti_SubscriberHandle handle() const { return handle_; }
  const char* name() const { return name_; }

  bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return enabled_[domain].test(id);
  }
  bool wantsAny(CUpti_CallbackDomain domain) const { return enabled_[domain].any(); }
  void enable(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled);

  // Runs the callback, if it is enabled and `subscription` is still the live one.
  void notify(CUpti_SubscriberHandle subscription, CUpti_CallbackDomain domain, CUpti_CallbackId id,
              const void* data) const;

 private:
  static constexpr size_t kMostIds =
      std::max<size_t>(CUPTI_DRIVER_TRACE_CBID_SIZE, CUPTI_RUNTIME_TRACE_CBID_SIZE);

  ClientSlot slot_;
  std::atomic<bool> claimed_ = false;
  std::atomic<CUpti_SubscriberHandle> handle_ = nullptr;
  // The handle too, until someone has begun to end it.
  std::atomic<CUpti_SubscriberHandle> unended_ = nullptr;
  std::atomic<CUpti_CallbackFunc> function_ = nullptr;
  std::atomic<void*> userData_ = nullptr;
  std::atomic<const char*> name_ = "";
  std::array<FlagSet<kMostIds>, CUPTI_CB_DOMAIN_SIZE> enabled_{};
};

}  // namespace tracecup::client

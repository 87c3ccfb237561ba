#pragma once

#include <array>
#include <cstdint>

#include "base/client_slot.h"
#include "intercept/site.h"

namespace tracecup::intercept {

// One intercepted call, from its enter callback to its exit callback.
class ApiCall {
 public:
  // `outer` is the call that this one is inside: the runtime call that made it, or the call whose
  // callback did.
  ApiCall(const Site& site, const void* params, void* result, const ApiCall* outer);

  void run();

  // Whether a call of `inner` made now would be this function's private business. Of nested calls
  // only a client's own, and those from the runtime into the driver, are reported.
  bool hides(const ApiFunction& inner) const;

  const ApiFunction& function() const { return *site_.function; }
  uint32_t correlationId() const { return correlationId_; }

  template <typename Params>
  const Params& params() const {
    return *static_cast<const Params*>(params_);
  }

  // The stream that a null handle stands for in this call.
  CUstream defaultStream() const;
  // The call's stream parameter, or the default stream if that is null or absent.
  CUstream stream() const;

  // When the call that has the API record began, on a client's clock. 0 if that client gets none.
  uint64_t startFor(ClientSlot client) const {
    return hasOwnRecord_ ? starts_[client] : outer_->startFor(client);
  }

  // Runs the function itself. True if it succeeded.
  bool proceed();
  uint32_t status() const;

 private:
  void runHandler();
  void notifySubscribers(CUpti_ApiCallbackSite site);
  void startRecords();
  void finishRecords();

  const Site& site_;
  const void* params_;
  void* result_;
  const ApiCall* outer_;
  uint32_t correlationId_;
  unsigned callbackDepth_;
  bool insideRuntimeCall_;
  bool hasOwnRecord_;
  bool proceeded_ = false;
  bool notifiedAny_ = false;
  const char* kernelName_ = nullptr;
  // Only a subscription that saw the enter callback sees the exit one.
  std::array<CUpti_SubscriberHandle, kMaxClients> subscriptions_{};
  std::array<uint64_t, kMaxClients> correlationData_{};
  std::array<uint64_t, kMaxClients> starts_{};
  std::array<uint32_t, kMaxClients> generations_{};
};

// Hides the calls that the library itself makes into a runtime from callbacks and records. Their
// effects, such as a new context, are still seen.
inline constinit thread_local bool callsAreHidden = false;

}  // namespace tracecup::intercept

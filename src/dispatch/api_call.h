#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "base/clock.h"
#include "base/scoped_value.h"
#include "dispatch/gates.h"
#include "dispatch/site.h"
#include "records/client_slot.h"

namespace tracecup::dispatch {

// One intercepted call, from its enter callback to its exit callback. A wrapper does this:
//
//   ApiCall call(tag, &params, &result);
//   if (call.enter()) result = call.original()(arguments...);
//   call.leave();
//
// It makes the call itself because every frame between the program and the driver costs a
// mispredicted return: the driver's own depth overflows the processor's return stack.
class ApiCall {
 public:
  // The function itself, for a driver call inside another that nothing has to see. Otherwise null.
  static void* shortcut(patch::Tag tag) {
    const Site& site = tag.as<const Site>();
    const bool isUnseen =
        innermost != nullptr && site.handler.isEmpty() && innermost->hidesPlainCalls();
    return isUnseen ? site.original : nullptr;
  }

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): enter() does the rest.
  ApiCall(patch::Tag site, const void* params, void* result)
      : site_(site.as<const Site>()), params_(params), result_(result), outer_(innermost) {}
  ~ApiCall() { innermost = outer_; }
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;

  // False if a handler has made the call.
  [[gnu::noinline, gnu::flatten]] bool enter();
  void* original() const { return site_.original; }
  [[gnu::noinline, gnu::flatten]] void leave();

  // For records that no CUDA call made. Inside a call they are published when that returns.
  static void publishUnlessInside();

  // The rest is for handlers.

  const ApiFunction& function() const { return *site_.function; }
  tables::Effects effects() const { return site_.effects; }
  uint32_t correlationId() const { return correlationId_; }

  // From where the program made it, or 0.
  uint32_t stack() const { return (role_ == Role::kNested ? outer_ : this)->stack_; }
  template <typename Params>
  const Params& params() const {
    return *static_cast<const Params*>(params_);
  }

  // The stream that a null handle stands for in this call.
  CUstream defaultStream() const;
  // The call's stream parameter, or the default stream if that is null or absent.
  CUstream stream() const;

  // When the call that has the API record began, on a client's clock. 0 if that client gets none.
  uint64_t startFor(ClientSlot client) const;

  // Runs the function itself. True if it succeeded.
  [[gnu::always_inline]] bool proceed() {
    proceeded_ = true;
    function().invoke(site_.original, params_, result_);
    return status() == 0;
  }

  // The same, with other arguments. Callbacks still show the program's own.
  template <typename Params>
  bool proceedWith(const Params& params) {
    const ScopedValue<const void*> others(params_, &params);
    return proceed();
  }

  // Says that the handler has done the function's work in another way.
  void succeed() { fail(CUDA_SUCCESS); }
  void fail(CUresult result) {
    proceeded_ = true;
    *static_cast<CUresult*>(result_) = result;
  }

  uint32_t status() const {
    uint32_t status = 0;
    if (function().returnsStatus) std::memcpy(&status, result_, sizeof status);
    return status;
  }

 private:
  enum class Role : uint8_t {
    kOutermost,  // Made by the program, or by a client's callback.
    kNested,     // From the runtime into the driver: it has callbacks but no record.
    kInternal,   // Unreported: any other nested call, and any after CUDA has shut down.
  };

  // What a call remembers for one client. Valid only if the client is in the matching set below.
  struct PerClient {
    CUpti_SubscriberHandle subscription;
    uint64_t correlationData;
    uint64_t start;
    uint32_t generation;
  };

  bool hidesPlainCalls() const;
  Role roleOfInnerCall(const ApiFunction& inner) const;
  void notifyEnter();
  void notify(ClientSlot client, CUpti_ApiCallbackSite site);
  [[gnu::noinline]] bool runHandler();
  void startRecords(Nanoseconds wallTime);
  void finishRecords();
  void readStack();

  static inline constinit thread_local const ApiCall* innermost = nullptr;

  const Site& site_;
  const void* params_;
  void* result_;
  const ApiCall* outer_;
  unsigned callbackDepth_;
  Role role_;
  bool proceeded_ = false;
  // Only a client that saw the enter callback sees the exit one.
  ClientSet notified_;
  ClientSet recording_;
  uint32_t correlationId_;
  // A runtime call gets it from the first driver call in it that has one.
  mutable uint32_t stack_ = 0;
  const char* kernelName_;
  std::array<PerClient, kMaxClients> clients_;
};

// Hides the calls that the library itself makes into a runtime from callbacks and records. Their
// effects, such as a new context, are still seen.
class HiddenCalls {
 public:
  HiddenCalls();

 private:
  ScopedValue<bool> hidden_;
};

}  // namespace tracecup::dispatch

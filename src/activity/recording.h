#pragma once

#include <cupti.h>

#include <atomic>
#include <bit>
#include <cstdint>

#include "activity/attributes.h"
#include "base/client_slot.h"
#include "base/flag_set.h"

namespace tracecup::activity {

// What one client has asked of the Activity API. Any thread may read or change it at any time, and
// a forked child inherits it.
class Recording {
 public:
  static Recording& of(ClientSlot slot);

  ClientSlot slot() const;
  uint32_t generation() const { return generation_; }

  // DRIVER and RUNTIME switch every function of their domain.
  void setKind(CUpti_ActivityKind kind, bool enabled);
  void setApi(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled);
  void disableAll();

  // A client that asks for copies gets those between devices too: PyTorch enables only MEMCPY.
  bool wants(CUpti_ActivityKind kind) const {
    return kinds_.test(kind) ||
           (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && kinds_.test(CUPTI_ACTIVITY_KIND_MEMCPY));
  }
  bool wantsApi(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return domain == CUPTI_CB_DOMAIN_DRIVER_API ? driverApis_.test(id) : runtimeApis_.test(id);
  }
  bool wantsGpuWork() const;
  bool wantsAnything() const;

  // The time on this client's clock.
  uint64_t now() const;
  // The calling thread's id, of the type that this client chose.
  uint32_t threadId() const;

  // Back to the state of a new client. Records that are under way become stale.
  void reset();

  std::atomic<CUpti_BuffersCallbackRequestFunc> requestBuffer = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> completeBuffer = nullptr;
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  std::atomic<CUpti_ActivityThreadIdType> threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  Attributes attributes;

 private:
  std::atomic<uint32_t> generation_ = 0;
  FlagSet<CUPTI_ACTIVITY_KIND_COUNT> kinds_;
  FlagSet<CUPTI_DRIVER_TRACE_CBID_SIZE> driverApis_;
  FlagSet<CUPTI_RUNTIME_TRACE_CBID_SIZE> runtimeApis_;
};

bool anyClientWants(CUpti_ActivityKind kind);

}  // namespace tracecup::activity

#pragma once

#include <cupti.h>

#include <tracecup/tracecup.h>

#include <atomic>
#include <bit>
#include <cstdint>

#include "base/clock.h"
#include "base/flag_set.h"
#include "client/attributes.h"
#include "client/buffer_callbacks.h"
#include "client/context_choices.h"
#include "records/choice.h"
#include "records/client_slot.h"

namespace tracecup::client {

// What one client has asked of the Activity API. Any thread may read or change it at any time, and
// a forked child inherits it.
class ActivityState {
 public:
  static CUpti_ActivityKind kindOf(CUpti_CallbackDomain domain) {
    return domain == CUPTI_CB_DOMAIN_DRIVER_API ? CUPTI_ACTIVITY_KIND_DRIVER
                                                : CUPTI_ACTIVITY_KIND_RUNTIME;
  }

  explicit constexpr ActivityState(ClientSlot slot) : slot_(slot) {}

  ClientSlot slot() const { return slot_; }
  uint32_t generation() const { return generation_; }

  // DRIVER and RUNTIME switch every function of their domain.
  void setKind(CUpti_ActivityKind kind, bool enabled);
  void setApi(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool enabled);
  void disableAll();

  // In contexts that have no choice of their own.
  bool wants(CUpti_ActivityKind kind) const { return kinds_.test(kind); }
  bool wantsIn(uint32_t contextId, CUpti_ActivityKind kind) const {
    return contextChoices.find(contextId, kind).value_or(wants(kind));
  }
  // A record that belongs to no context follows the one that is current.
  bool wantsHere(CUpti_ActivityKind kind) const {
    return contextChoices.findHere(kind).value_or(wants(kind));
  }
  bool wantsAnywhere(CUpti_ActivityKind kind) const {
    return wants(kind) || contextChoices.enablesAnywhere(kind);
  }
  records::Choice choiceIn(uint32_t contextId) const;
  bool wantsApi(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return contextChoices.findHere(kindOf(domain)).value_or(wantsApiGlobally(domain, id));
  }
  bool wantsApiAnywhere(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return wantsApiGlobally(domain, id) || contextChoices.enablesAnywhere(kindOf(domain));
  }
  bool wantsApiRecords() const { return driverApis_.any() || runtimeApis_.any(); }
  // In any context, or for any function.
  bool hasAnyOf(CUpti_ActivityKind kind) const;
  bool hasAnyKind() const;
  bool has(Attribute flag) const { return attributes.get(flag) != 0; }
  // Whether it wants user-defined records, and has not said what those of this kind are.
  bool lacksFieldsFor(CUpti_ActivityKind kind) const {
    const records::FieldLayouts* chosen = layouts;
    return chosen != nullptr && chosen->sizeOf(kind) == 0;
  }

  // The time on this client's clock. `wallTime` is a reading that has just been taken, or 0.
  uint64_t now(Nanoseconds wallTime = 0) const;
  // The calling thread's id, of the type that this client chose.
  uint32_t threadId() const;

  // Back to the state of a new client. Records that are under way become stale.
  void reset();

  std::atomic<const BufferCallbacks*> bufferCallbacks = nullptr;
  // Null unless it wants user-defined records.
  std::atomic<const records::FieldLayouts*> layouts = nullptr;
  // It has asked for records as a subscriber, so to unsubscribe ends them.
  std::atomic<bool> endsWithSubscription = false;
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  std::atomic<CUpti_ActivityThreadIdType> threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  // How often the worker hands over full buffers. 0 means as soon as they are full.
  std::atomic<Nanoseconds> deliveryPeriod = 0;
  // Gives GPU work its times on the GPU's own clock.
  std::atomic<bool> wantsRawTimes = false;
  std::atomic<bool> wantsNvtxPayloads = false;
  // See TracecupOption.
  std::atomic<bool> isLossless = false;
  std::atomic<bool> allowsLazyPolling = false;
  std::atomic<bool> wantsGraphProgress = false;
  std::atomic<bool> wantsAllocations = false;
  // See tracecupSetStacks.
  std::atomic<unsigned> stacks = 0;
  std::atomic<Nanoseconds> samplePeriod = 0;
  std::atomic<TracecupEndCallback> endCallback = nullptr;
  // The last NVTX range that began before MARKER was enabled, and so gets no end either.
  std::atomic<uint64_t> lastSkippedRange = 0;
  Attributes attributes;
  ContextChoices contextChoices;

 private:
  bool wantsApiGlobally(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return domain == CUPTI_CB_DOMAIN_DRIVER_API ? driverApis_.test(id) : runtimeApis_.test(id);
  }

  ClientSlot slot_;
  std::atomic<uint32_t> generation_ = 0;
  KindSet kinds_;
  FlagSet<CUPTI_DRIVER_TRACE_CBID_SIZE> driverApis_;
  FlagSet<CUPTI_RUNTIME_TRACE_CBID_SIZE> runtimeApis_;
};

}  // namespace tracecup::client

#pragma once

#include <tracecup/tracecup.h>
#include <atomic>
#include <span>

#include "base/per_process.h"
#include "client/activity_state.h"
#include "client/clock.h"
#include "client/outbox.h"
#include "client/subscriber.h"

namespace tracecup::client {

// One user of the library, with all of its state. Clients lie in fixed slots and are never freed,
// so any thread may use one at any time without a lock.
class Client {
 public:
  // What the collector keeps for a client's GPU records, under the collector's lock.
  struct GpuRecords {
    CUpti_TimestampCallbackFunc clockSource = nullptr;
    ClockMap clock;
    int64_t lastGridId = 0;
  };

  // Up to the last slot that has ever been used.
  static std::span<Client> all();
  static Client& at(ClientSlot slot);
  static Client& current();
  // Null if every slot is taken.
  static Client* create(bool isOfSubscription);
  // Null for a handle that was never given out, or has been released.
  static Client* fromHandle(TracecupClient handle);
  // Null unless the handle is that of a live subscription.
  static Client* fromSubscription(CUpti_SubscriberHandle handle);

  explicit constexpr Client(ClientSlot slot) : activity(slot), subscriber(slot) {}

  ClientSlot slot() const { return activity.slot(); }
  TracecupClient handle() const { return handle_; }
  // It was made for a subscriber that allows others, and ends with that.
  bool isOfSubscription() const { return isOfSubscription_; }
  // Those that CUPTI's calls about all subscribers act on: the classic client and those of
  // subscriptions together, and any other alone.
  ClientSet peers() const;
  // Frees its slot for a later create(). Finalise it first.
  void release();

  Outbox& outbox() { return local().outbox; }
  GpuRecords& gpuRecords() { return local().gpuRecords; }
  // The first diagnostic that its subscriber has had no STATE callback for.
  std::atomic<size_t>& nextDiagnostic() { return local().nextDiagnostic; }

  // What it has asked for. A forked child inherits these.
  ActivityState activity;
  Subscriber subscriber;

 private:
  // What a forked child starts afresh.
  struct Local {
    explicit Local(ActivityState& activity) : outbox(activity) {}

    Outbox outbox;
    GpuRecords gpuRecords;
    std::atomic<size_t> nextDiagnostic = 0;
  };

  Local& local() { return local_.get(activity); }

  // 0 while the slot is free. The classic client's handle is 0 too, but its slot is never given
  // out.
  std::atomic<TracecupClient> handle_ = 0;
  std::atomic<bool> isOfSubscription_ = false;
  PerProcess<Local> local_;
};

bool anySubscriberWants(CUpti_CallbackDomain domain, CUpti_CallbackId id);

// Runs the callback of every client that has enabled it. Hold no lock.
void notifyAll(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

}  // namespace tracecup::client

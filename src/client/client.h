#pragma once

#include <tracecup/tracecup.h>

#include <optional>

#include "client/activity_state.h"
#include "client/subscriber.h"
#include "records/client_slot.h"

namespace tracecup::api {

// One user of the library, and the way to all of its tracing state.
class Client {
 public:
  static Client current() { return Client(currentClient); }
  // Nothing if every slot is taken.
  static std::optional<Client> create();
  // Nothing for a handle that was never given out, or has been destroyed.
  static std::optional<Client> fromHandle(TracecupClient handle);

  ClientSlot slot() const { return slot_; }
  TracecupClient handle() const;
  activity::Recording& recording() const { return activity::Recording::of(slot_); }
  callback::Subscriber& subscriber() const { return callback::Subscriber::of(slot_); }

  // Returns the client's buffers and clears its state. The patches stay, so it is safe anywhere.
  void finalize() const;
  void destroy() const;

 private:
  explicit Client(ClientSlot slot) : slot_(slot) {}

  ClientSlot slot_;
};

// Call before turning anything on. Fails if CUDA's entry points cannot be patched.
CUptiResult prepareToEnable();

}  // namespace tracecup::api

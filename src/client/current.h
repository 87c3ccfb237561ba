// Which client the calling thread's CUPTI calls act on. During a callback it is the one being
// called.
#pragma once

#include "base/scoped_value.h"
#include "records/client_slot.h"

namespace tracecup::client {

ClientSlot currentSlot();
void setCurrentSlot(ClientSlot slot);

// How many subscribers' callbacks this thread is inside.
unsigned callbackDepth();

// Makes a client the current one, as while its buffer callbacks run.
class ActingAs {
 public:
  explicit ActingAs(ClientSlot slot);

 private:
  ScopedValue<ClientSlot> slot_;
};

class InSubscriberCallback {
 public:
  explicit InSubscriberCallback(ClientSlot slot);

 private:
  ScopedValue<ClientSlot> slot_;
  ScopedValue<unsigned> depth_;
};

}  // namespace tracecup::client

#include "cupti/client_lifetime.h"

#include "cupti/next_record.h"
#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "loader/attach.h"

namespace tracecup::cupti {

CUptiResult prepareToEnable() {
  return loader::prepareToTrace() ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

void finalize(client::Client& client) {
  client.subscriber.disableAll();
  client.activity.disableAll();
  dispatch::updateGates();
  delivery::flush(client.slot(), true);
  // Only now, since the buffer callbacks may name the subscriber.
  keepLastLayouts(client.subscriber.handle(), client.activity.layouts);
  const bool wasSubscribed = client.subscriber.unsubscribe();
  client.activity.reset();
  dispatch::updateGates();
  // For a buffer that another thread's last record asked for meanwhile.
  client.outbox().flush(0);
  client.outbox().takeDroppedCount();
  if (wasSubscribed && client.isOfSubscription()) client.release();
}

}  // namespace tracecup::cupti

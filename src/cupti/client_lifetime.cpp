#include "cupti/client_lifetime.h"

#include "base/diagnostics.h"
#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "loader/attach.h"

namespace tracecup::cupti {

CUptiResult prepareToEnable() {
  return loader::prepareToTrace() ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

void finalize(client::Client& client, CUpti_SubscriberHandle subscription) {
  const bool endsSubscription = client.subscriber.claimEndOf(subscription);
  // Another call is ending it, after which its slot may be another's.
  if (!endsSubscription && (subscription != nullptr || client.isOfSubscription())) return;
  if (client.outbox().isDeliveringOnThisThread()) {
    warn(diagnostic::kRecordsDropped,
         "a client ended its tracing inside its own buffer callback, so records that were still "
         "waiting are dropped");
  }
  if (endsSubscription) client.subscriber.disableAll();
  client.activity.disableAll();
  dispatch::updateGates();
  delivery::flush(client.slot(), true);
  // Only now, since the buffer callbacks may name the subscriber.
  if (endsSubscription) client.subscriber.unsubscribe();
  client.activity.reset();
  dispatch::updateGates();
  // For a buffer that another thread's last record asked for meanwhile.
  client.outbox().flush(0);
  client.outbox().takeDroppedCount();
  if (endsSubscription && client.isOfSubscription()) client.release();
}

}  // namespace tracecup::cupti

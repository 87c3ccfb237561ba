#include "cupti/client_lifetime.h"

#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "loader/attach.h"

namespace tracecup::cupti {

CUptiResult prepareToEnable() {
  return loader::prepareToTrace() ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

void finalize(client::Client& client) {
  client.subscriber.unsubscribe();
  client.activity.disableAll();
  dispatch::updateGates();
  delivery::flush(client.slot(), true);
  client.activity.reset();
  dispatch::updateGates();
  // For a buffer that another thread's last record asked for meanwhile.
  client.outbox().flush(0);
  client.outbox().takeDroppedCount();
}

}  // namespace tracecup::cupti

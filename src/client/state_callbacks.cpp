#include "client/state_callbacks.h"

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "client/client.h"
#include "client/current.h"

namespace tracecup::client {
namespace {

// How many diagnostics there were when every subscriber last caught up.
struct Progress {
  std::atomic<size_t> sent = 0;
};

// Older toolkits have no such domain.
void catchUp([[maybe_unused]] Client& client) {
#if TRACECUP_HAS(CUPTI_CB_DOMAIN_STATE)
  const Subscriber& subscriber = client.subscriber;
  if (!subscriber.wantsAny(CUPTI_CB_DOMAIN_STATE)) return;
  std::atomic<size_t>& next = client.nextDiagnostic();
  for (size_t index = next; const auto diagnostic = diagnosticAt(index); index = next) {
    if (!next.compare_exchange_strong(index, index + 1)) continue;
    // Never FATAL_ERROR: that says that CUPTI has finalised itself, and clients exit on it.
    const bool isError = diagnostic->severity == Severity::kError;
    CUpti_StateData data{};
    data.notification = {isError ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS, diagnostic->message};
    subscriber.notify(subscriber.handle(), CUPTI_CB_DOMAIN_STATE,
                      isError ? CUPTI_CBID_STATE_ERROR : CUPTI_CBID_STATE_WARNING, &data);
  }
#endif
}

[[gnu::cold, gnu::noinline]] void catchUpAll() {
  if (callbackDepth() != 0) return;
  perProcess<Progress>().sent = diagnosticCount();
  for (Client& client : Client::all()) catchUp(client);
}

}  // namespace

void sendStateCallbacks() {
  const size_t count = diagnosticCount();
  // Relaxed: one that is missed here goes out after the next call.
  if (count != 0 && count != perProcess<Progress>().sent.load(std::memory_order_relaxed))
    catchUpAll();
}

void noteChangeOfSubscriber() { perProcess<Progress>().sent = 0; }

}  // namespace tracecup::client

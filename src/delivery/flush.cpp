#include "delivery/flush.h"

#include "client/client.h"
#include "delivery/collector.h"
#include "delivery/producer.h"
#include "timing/context_timer.h"

namespace tracecup::delivery {
namespace {

using Phase = timing::ContextState::Phase;

// A kernel may never end, and a reset does not wait for it.
constexpr Nanoseconds kPatienceAtTeardown = kSecond;
// What it sees gives better times than a wait of the program's does.
constexpr Nanoseconds kPatienceWithPoller = 2 * kMillisecond;
}  // namespace

void flush(ClientSlot client, bool forced) {
  const uint64_t began = client::Client::at(client).activity.now();
  Producer::publishThisThread();
  Collector& collector = Collector::instance();
  collector.collectFinished();
  collector.reportDoubts(forced);
  if (forced) collector.releaseUnfinished(client);
  client::Client::at(client).outbox().flush(began);
}

void flushQuietly(ClientSlot client) {
  Producer::publishThisThread();
  Collector::instance().collectQuietly(hostNow() - kPatienceWithPoller);
  client::Client::at(client).outbox().flushQuietly();
}

void awaitWorkOf(const model::Context& context) {
  Collector::instance().collectWhile(
      [&](const records::GpuWork& work) {
        return work.operation != nullptr && &work.operation->context->context() == &context;
      },
      kPatienceAtTeardown);
}

ContextTeardown::ContextTeardown(const model::Context& context) : context_(context) {
  Collector::instance().collectFinished();
  timing::ContextTimer::of(context).setPhase(Phase::kSuspended);
}

ContextTeardown::~ContextTeardown() {
  timing::ContextTimer::of(context_).setPhase(destroyed_ ? Phase::kClosed : Phase::kOpen);
  if (destroyed_) model::forgetContext(context_.handle);
}

}  // namespace tracecup::delivery

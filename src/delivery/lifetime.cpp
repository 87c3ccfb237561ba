#include "delivery/lifetime.h"

#include <cstdlib>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "client/outbox.h"
#include "delivery/collector.h"
#include "delivery/producer.h"
#include "delivery/worker.h"
#include "timing/context_timer.h"

namespace tracecup::activity {
namespace {

using State = timing::ContextTimer::State;

// These are bounded because a kernel may never end, and neither exit nor a reset waits for it.
constexpr Nanoseconds kPatienceAtTeardown = kSecond;
constexpr Nanoseconds kPatienceAtExit = 100 * kMillisecond;

constinit std::atomic<bool> hasRecords = false;

void finish() noexcept {
  beginExit();
  if (!hasRecords) return;
  try {
    timing::DeviceTimer::stopAllPollers();
    Collector::instance().reserveDriverForThisThread();
    Collector::instance().collectWhile([](const GpuWork&) { return true; }, kPatienceAtExit);
    Collector::instance().reportDoubts(true);
  } catch (const std::exception&) {
    warn(diagnostic::kOutOfMemory,
         "the last GPU records could not be collected at exit: out of memory");
  }
}

}  // namespace

void flush(ClientSlot client, bool forced) {
  const uint64_t began = Recording::of(client).now();
  Producer::publishThisThread();
  Collector& collector = Collector::instance();
  collector.collectFinished();
  collector.reportDoubts(forced);
  if (forced) collector.releaseUnfinished(client);
  Outbox::of(client).flush(began);
}

void awaitWorkOf(const model::Context& context) {
  Collector::instance().collectWhile(
      [&](const GpuWork& work) {
        return work.operation != nullptr && &work.operation->timer->context() == &context;
      },
      kPatienceAtTeardown);
}

ContextTeardown::ContextTeardown(const model::Context& context) : context_(context) {
  Collector::instance().collectFinished();
  timing::ContextTimer::of(context).setState(State::kSuspended);
}

ContextTeardown::~ContextTeardown() {
  timing::ContextTimer::of(context_).setState(destroyed_ ? State::kClosed : State::kOpen);
  if (destroyed_) model::forgetContext(context_.handle);
}

bool expectRecords() {
  hasRecords = true;
  return std::atexit(beginExit) == 0;  // In case exit() itself could not be patched.
}

void beginExit() noexcept try {
  if (processIsExiting) return;
  // The last reading of each client's own clock, from which later GPU work gets its times.
  for (ClientSlot slot = 0; hasRecords && slot < kMaxClients; ++slot) {
    if (Recording::of(slot).clock != nullptr) Collector::instance().startClock(slot);
  }
  processIsExiting = true;
  if (hasRecords) Worker::instance().stopForExit();
} catch (const std::exception&) {
  processIsExiting = true;
}

bool finishAtExit() { return std::atexit(finish) == 0; }

}  // namespace tracecup::activity

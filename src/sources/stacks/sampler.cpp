#include "sources/stacks/sampler.h"

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "client/client.h"
#include "delivery/producer.h"
#include "patch/own_thread.h"
#include "sources/stacks/threads.h"

namespace tracecup::stacks {
namespace {

// If the sampler was kept from its core for longer, the rest of that time stays unknown.
constexpr int kMostPeriodsInSample = 4;

constinit std::atomic<Nanoseconds> samplePeriod = 0;

struct Sampler {
  std::once_flag started;
  std::mutex mutex;
  std::condition_variable changed;
};

void report(uint32_t thread, StackId stack, Nanoseconds covered) {
  for (const client::Client& each : client::Client::all()) {
    const client::ActivityState& activity = each.activity;
    if (stack == 0 || activity.samplePeriod == 0) continue;
    const uint64_t end = activity.now();
    const TracecupStackSample record{.kind = TRACECUP_ACTIVITY_KIND_STACK_SAMPLE,
                                     .size = sizeof record,
                                     .threadId = thread,
                                     .stack = stack,
                                     .start = end - covered,
                                     .end = end};
    delivery::Producer::current().add({activity.slot(), activity.generation()},
                                      records::bytesOf(record));
  }
}

// Each sample stands for the time since the one before.
void sample(Nanoseconds elapsed, Nanoseconds period) {
  const Nanoseconds covered = std::min(elapsed, kMostPeriodsInSample * period);
  forEachPythonThread([&](const PythonThread& thread, const auto& readStack) {
    report(thread.id, readStack(), covered);
  });
  delivery::Producer::publishWithoutCallingClients();
}

void run() try {
  if (!python::ChangingMemory::isAllowed())
    return warn(diagnostic::kStackLost, "stacks are not sampled, as process_vm_readv is forbidden");
  Sampler& sampler = perProcess<Sampler>();
  for (Nanoseconds last = hostNow(); !processIsExiting();) {
    const Nanoseconds period = samplePeriod;
    if (period == 0) {
      std::unique_lock lock(sampler.mutex);
      sampler.changed.wait(lock, [] { return samplePeriod != 0; });
      last = hostNow();
      continue;
    }
    // Uneven, so that it falls on every part of a regular step.
    const auto jitter = static_cast<Nanoseconds>((mix(0, last) >> 32U) % period);
    std::this_thread::sleep_for(std::chrono::nanoseconds(period / 2 + jitter));
    const Nanoseconds now = hostNow();
    if (!processIsExiting()) sample(now - std::exchange(last, now), period);
  }
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, "stacks are no longer sampled, because memory ran out");
}

}  // namespace

void setSamplePeriod(Nanoseconds period) {
  if (samplePeriod.exchange(period) == period) return;
  Sampler& sampler = perProcess<Sampler>();
  const std::lock_guard lock(sampler.mutex);
  sampler.changed.notify_one();
}

void startSampler() {
  if (samplePeriod == 0) return;
  std::call_once(perProcess<Sampler>().started, [] {
    try {
      patch::startOwnThread("tracecup-sample", run);
    } catch (const std::system_error&) {
      warn(diagnostic::kStackLost, "stacks are not sampled, as no thread could be started");
    }
  });
}

}  // namespace tracecup::stacks

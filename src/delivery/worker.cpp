#include "delivery/worker.h"

#include <chrono>
#include <system_error>
#include <utility>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/process_exit.h"
#include "base/text/format.h"
#include "client/client.h"
#include "client/exit_barrier.h"
#include "delivery/collector.h"
#include "model/driver_callers.h"
#include "patch/own_thread.h"

namespace tracecup::delivery {
namespace {

constexpr std::chrono::milliseconds kPassInterval(2);
constexpr Nanoseconds kCollectIntervalInFlood = 20 * kMillisecond;
// After this many passes with nothing to do it sleeps until woken, so an ended profile costs
// nothing.
constexpr int kIdlePassesBeforeSleep = 10;

constinit std::atomic<Worker::Sampler> sampler = nullptr;

// Whether threads have emptied full rings since the last pass, so that the next cannot wait.
bool isFlooded() {
  for (client::Client& client : client::Client::all()) {
    if (client.outbox().canDeliverMuch()) return true;
  }
  return false;
}

// In a flood the threads collect their own records, and would only wait for this one's lock.
bool isTimeToCollect() {
  static constinit thread_local Nanoseconds last = 0;
  // Rings that fill up are what holds the threads back.
  for (client::Client& client : client::Client::all()) {
    if (client.outbox().mustBeAwaited()) return false;
  }
  const Nanoseconds now = hostNow();
  if (now - last < kCollectIntervalInFlood && isFlooded()) return false;
  last = now;
  return true;
}

bool runPass() {
  try {
    model::answerQuestions();
    const Worker::Sampler sample = sampler;
    if (sample != nullptr) sample();
    bool busy = !isTimeToCollect() || Collector::instance().collect() || sample != nullptr;
    for (client::Client& client : client::Client::all()) {
      if (client.outbox().awaitsPeriod()) {
        busy = true;
      } else {
        client.outbox().deliver();
      }
    }
    return busy;
  } catch (const std::exception& error) {
    warn(diagnostic::kInternalError,
         formatted("some records were lost to an error during delivery: {}", error.what()));
    return true;
  }
}

}  // namespace

Worker& Worker::instance() { return perProcess<Worker>(); }

void Worker::wakeUp() {
  const std::lock_guard lock(mutex_);
  asleep_ = false;
  if (!started_ && !processIsExiting()) start();
  changed_.notify_all();
}

void Worker::setSampler(Sampler sample) {
  if (sampler.exchange(sample) != sample && sample != nullptr) instance().wakeUp();
}

void Worker::hurry() {
  const std::lock_guard lock(mutex_);
  hurried_ = true;
  changed_.notify_all();
}

void Worker::start() {
  started_ = true;
  client::ExitBarrier::noteWorkerStarts();
  try {
    patch::startOwnThread("tracecup", [this] { run(); });
  } catch (const std::system_error& error) {
    client::ExitBarrier::noteWorkerEnded();
    warn(diagnostic::kDeliveryLate,
         formatted("no worker thread could be started ({}); records are delivered only by flushes",
                   error.what()));
  }
}

void Worker::run() {
  client::ExitBarrier::enrolThisThread();
  std::unique_lock lock(mutex_);
  for (int idlePasses = 0; !processIsExiting();) {
    if (!isFlooded())
      changed_.wait_for(lock, kPassInterval, [&] { return processIsExiting() || hurried_; });
    if (processIsExiting()) break;
    hurried_ = false;
    lock.unlock();
    idlePasses = runPass() ? 0 : idlePasses + 1;
    lock.lock();
    // The flag goes up one pass early, so that a record published meanwhile is still found.
    if (idlePasses == 0 && asleep_) asleep_ = false;
    if (idlePasses == kIdlePassesBeforeSleep - 1) asleep_ = true;
    if (idlePasses == kIdlePassesBeforeSleep) {
      changed_.wait(lock, [&] { return processIsExiting() || !asleep_; });
      idlePasses = 0;
    }
  }
  client::ExitBarrier::noteWorkerEnded();
}

void Worker::stopForExit() {
  {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }
  client::ExitBarrier::awaitWorker();
}

}  // namespace tracecup::delivery

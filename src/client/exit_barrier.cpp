#include "client/exit_barrier.h"

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/per_process.h"
#include "base/process_exit.h"
#include "base/scoped_value.h"

namespace tracecup::client {
namespace {

// A client's callback may be blocked on a lock that the exiting thread holds.
constexpr std::chrono::seconds kLongestWaitAtExit(1);

constinit thread_local bool isWorker = false;

struct Barrier {
  template <typename Change>
  void change(Change make) {
    const std::lock_guard lock(mutex);
    make(*this);
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  bool workerRuns = false;
  bool holdsWorker = false;
  std::array<int, kMaxClients> flushes{};
};

}  // namespace

ExitBarrier::Flush::Flush(ClientSlot client) : client_(client) {
  perProcess<Barrier>().change([&](Barrier& barrier) { ++barrier.flushes[client_]; });
}

ExitBarrier::Flush::~Flush() {
  perProcess<Barrier>().change([&](Barrier& barrier) { --barrier.flushes[client_]; });
}

void ExitBarrier::noteWorkerStarts() {
  perProcess<Barrier>().change([](Barrier& barrier) { barrier.workerRuns = true; });
}

void ExitBarrier::noteWorkerEnded() {
  perProcess<Barrier>().change([](Barrier& barrier) { barrier.workerRuns = false; });
}

void ExitBarrier::enrolThisThread() { isWorker = true; }

void ExitBarrier::pass(ClientSlot client) {
  if (!isWorker || !processIsExiting()) return;
  auto& barrier = perProcess<Barrier>();
  std::unique_lock lock(barrier.mutex);
  const ScopedValue held(barrier.holdsWorker, true);
  barrier.changed.notify_all();
  barrier.changed.wait(lock, [&] { return barrier.flushes[client] != 0; });
}

void ExitBarrier::awaitWorker() {
  // If a callback has called exit(), the worker itself now runs the program's handlers.
  if (std::exchange(isWorker, false)) return;
  auto& barrier = perProcess<Barrier>();
  std::unique_lock lock(barrier.mutex);
  barrier.changed.wait_for(lock, kLongestWaitAtExit,
                           [&] { return !barrier.workerRuns || barrier.holdsWorker; });
}

}  // namespace tracecup::client

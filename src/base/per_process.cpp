#include "base/per_process.h"

#include <pthread.h>

#include <array>
#include <stdexcept>

namespace tracecup {
namespace {

// Lock-free, so that it is sound whenever the fork comes.
constinit std::array<std::atomic<std::atomic<void*>*>, 128> slots{};
constinit std::atomic<unsigned> forks = 0;

void abandonParentState() {
  ++forks;
  for (const auto& entry : slots) {
    if (std::atomic<void*>* slot = entry.load()) *slot = nullptr;
  }
}

}  // namespace

// Relaxed: only the forking thread itself changes it.
unsigned forkDepth() { return forks.load(std::memory_order_relaxed); }

void clearInForkedChild(std::atomic<void*>& slot) {
  static constinit std::atomic<bool> handlerInstalled = false;
  if (!handlerInstalled.exchange(true)) pthread_atfork(nullptr, nullptr, abandonParentState);

  for (auto& entry : slots) {
    std::atomic<void*>* occupant = nullptr;
    if (entry.compare_exchange_strong(occupant, &slot) || occupant == &slot) return;
  }
  throw std::length_error("too many kinds of per-process state");
}

}  // namespace tracecup

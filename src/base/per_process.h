// State that a forked child must not inherit.
//
// Another thread may hold any lock at the moment of a fork, and the parent's records are not the
// child's. So the child abandons each object, untouched, and makes a new one on first use.
#pragma once

#include <atomic>
#include <memory>

namespace tracecup {

// Has every later forked child set `slot` to null.
void clearInForkedChild(std::atomic<void*>& slot);

template <typename T>
[[gnu::cold, gnu::noinline]] void* createOnce(std::atomic<void*>& slot) {
  auto fresh = std::make_unique<T>();
  clearInForkedChild(slot);
  void* winner = nullptr;
  return slot.compare_exchange_strong(winner, fresh.get()) ? fresh.release() : winner;
}

// The process's one T. It is never destroyed, because CUDA calls can come from static destructors.
template <typename T>
T& perProcess() {
  static constinit std::atomic<void*> slot = nullptr;
  void* instance = slot.load();
  return *static_cast<T*>(instance != nullptr ? instance : createOnce<T>(slot));
}

// How many forks separate this process from the one that loaded the library.
inline constinit std::atomic<unsigned> forkDepth = 0;

}  // namespace tracecup

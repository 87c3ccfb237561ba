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

// One T for each process, which is made on first use. It is never destroyed, because CUDA calls can
// come from static destructors. So this must be a static object, or part of one.
template <typename T>
class PerProcess {
 public:
  template <typename... Arguments>
  T& get(Arguments&... arguments) {
    T* instance = find();
    return instance != nullptr ? *instance : create(arguments...);
  }

  // Null if it has not been made.
  T* find() const { return static_cast<T*>(slot_.load()); }

 private:
  template <typename... Arguments>
  [[gnu::cold, gnu::noinline]] T& create(Arguments&... arguments) {
    auto fresh = std::make_unique<T>(arguments...);
    clearInForkedChild(slot_);
    void* winner = nullptr;
    if (slot_.compare_exchange_strong(winner, fresh.get())) return *fresh.release();
    return *static_cast<T*>(winner);
  }

  std::atomic<void*> slot_ = nullptr;
};

// The process's one T.
template <typename T>
T& perProcess() {
  static constinit PerProcess<T> instance;
  return instance.get();
}

// How many forks separate this process from the one that loaded the library.
unsigned forkDepth();

}  // namespace tracecup

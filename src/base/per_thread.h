#pragma once

#include <pthread.h>

#include "base/per_process.h"

namespace tracecup {

// The calling thread's T, made on first use and anew in a forked child.
//
// A plain thread_local would be destroyed before the program's exit handlers and its other
// thread-local destructors, which may still call CUDA.
template <typename T>
class PerThread {
 public:
  static T& get() {
    Slot& slot = threadSlot;
    if (slot.instance == nullptr || slot.depth != forkDepth()) [[unlikely]] {
      create(slot);
    }
    return *slot.instance;
  }

 private:
  struct Slot {
    T* instance;
    unsigned depth;
  };

  struct Key {
    pthread_key_t value{};
    // A program can use them all up. Then each T outlives its thread.
    bool isValid = pthread_key_create(&value, destroy) == 0;
  };

  [[gnu::cold, gnu::noinline]] static void create(Slot& slot) {
    slot = {new T(), forkDepth()};
    if (const Key& key = perProcess<Key>(); key.isValid)
      pthread_setspecific(key.value, slot.instance);
  }

  static void destroy(void* instance) {
    Slot& slot = threadSlot;
    const bool inherited = instance != slot.instance || slot.depth != forkDepth();
    if (inherited) return;
    slot.instance = nullptr;
    delete static_cast<T*>(instance);
  }

  static inline constinit thread_local Slot threadSlot{};
};

}  // namespace tracecup

#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "base/per_thread.h"

namespace tracecup {

// Cached, because two of these would otherwise be a system call for every record.
struct ThreadIdentity {
  static const ThreadIdentity& current() { return PerThread<ThreadIdentity>::get(); }

  uint32_t processId = static_cast<uint32_t>(getpid());
  uint32_t systemId = static_cast<uint32_t>(gettid());
  uint32_t pthreadId = static_cast<uint32_t>(pthread_self());
  // Unlike the ids above, never reused by a later thread.
  uint64_t serial = ++lastSerial;

 private:
  static inline constinit std::atomic<uint64_t> lastSerial = 0;
};

}  // namespace tracecup

// A thread's state goes with it, so that tests can tell the library's leaks from the driver's.
#include <pthread.h>

#include "sim.h"

namespace sim {
namespace {

void endThread(void* pointer) {
  const std::unique_ptr<ThreadState> thread(static_cast<ThreadState*>(pointer));
  const std::lock_guard lock(state().mutex);
  for (const auto& [contextId, stream] : thread->perThreadStreams) {
    const bool exists = state().streams.all.contains(stream) && stream->context->id == contextId;
    // The legacy stream must still wait for a busy one.
    if (exists && stream->busyUntil < now()) state().streams.remove(stream);
  }
}

}  // namespace

// Not a thread_local, because calls can come after a thread's destructors have run.
ThreadState& thisThread() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, endThread);
    return key;
  }();
  if (pthread_getspecific(kKey) == nullptr) pthread_setspecific(kKey, new ThreadState);
  return *static_cast<ThreadState*>(pthread_getspecific(kKey));
}

}  // namespace sim

// The threads that have called CUDA from Python, for other threads to look at.
#pragma once

#include <atomic>
#include <functional>

#include "base/thread_identity.h"
#include "sources/stacks/python/reader.h"

namespace tracecup::stacks {

// It is on the list for as long as it exists.
struct PythonThread {
  PythonThread();
  ~PythonThread();
  PythonThread(const PythonThread&) = delete;
  PythonThread& operator=(const PythonThread&) = delete;

  const pthread_t handle = pthread_self();
  const uint32_t id = ThreadIdentity::current().systemId;
  // Its PyThreadState, which may have been freed since.
  std::atomic<python::Address> state = 0;

  // From where it last called backward(). Guarded by the list's lock.
  StackId backwardCall = 0;
};

// Calls visit(thread, readStack) for each, under the list's lock.
void forEachPythonThread(
    const std::function<void(PythonThread&, const std::function<StackId()>&)>& visit);

}  // namespace tracecup::stacks

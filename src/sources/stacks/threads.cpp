#include "sources/stacks/threads.h"

#include <mutex>
#include <vector>

namespace tracecup::stacks {
namespace {

struct PythonThreads {
  std::mutex mutex;
  std::vector<PythonThread*> all;
  python::RemoteReader reader;
};

}  // namespace

PythonThread::PythonThread() {
  auto& threads = perProcess<PythonThreads>();
  const std::lock_guard lock(threads.mutex);
  threads.all.push_back(this);
}

PythonThread::~PythonThread() {
  auto& threads = perProcess<PythonThreads>();
  const std::lock_guard lock(threads.mutex);
  std::erase(threads.all, this);
}

void forEachPythonThread(
    const std::function<void(PythonThread&, const std::function<StackId()>&)>& visit) {
  auto& threads = perProcess<PythonThreads>();
  const std::lock_guard lock(threads.mutex);
  for (PythonThread* thread : threads.all) {
    visit(*thread, [&] {
      return threads.reader.read(*python::interpreter(), thread->state, thread->handle);
    });
  }
}

}  // namespace tracecup::stacks

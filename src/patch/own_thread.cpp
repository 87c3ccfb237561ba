#include "patch/own_thread.h"

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <thread>
#include <utility>

#include "patch/thread_states.h"

namespace tracecup::patch {
namespace {

// A thread that is pinned to one core passes that on, and would then wait for the new one all the
// time. Only cores that some thread of the program may use are taken instead.
void spreadFromPinnedCore() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) != 1) return;
  ThreadStates threads;
  if (!threads.areReadable()) return;
  while (const std::optional<pid_t> thread = threads.next()) {
    cpu_set_t theirs;
    if (sched_getaffinity(*thread, sizeof theirs, &theirs) == 0) CPU_OR(&cores, &cores, &theirs);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

// A new thread inherits its creator's mask.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace

void startOwnThread(const char* name, std::function<void()> body) {
  const AllSignalsBlocked blocked;
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    spreadFromPinnedCore();
    body();
  }).detach();
}

}  // namespace tracecup::patch

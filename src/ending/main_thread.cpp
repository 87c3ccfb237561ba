#include "ending/main_thread.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include "base/text/format.h"
#include "patch/own_thread.h"
#include "patch/thread_states.h"

namespace tracecup::ending {
namespace {

constexpr std::chrono::milliseconds kLookInterval(50);
// The last is the recorder's.
constexpr std::array<std::string_view, 4> kOwnThreads{"tracecup", "tracecup-poll", "tracecup-end",
                                                      "tracecup flush"};

// A thread that ends during the listing can hide others, so the caller looks more than once.
bool areAllThreadsOurs() {
  patch::ThreadStates threads;
  if (!threads.areReadable()) return false;
  while (const std::optional<pid_t> thread = threads.next()) {
    std::string name;
    std::getline(std::ifstream(formatted("/proc/self/task/{}/comm", *thread)), name);
    if (*thread != getpid() && std::ranges::find(kOwnThreads, name) == kOwnThreads.end())
      return false;
  }
  return true;
}

void onMainThreadEnd(void* /*unused*/) try {
  sigset_t mask{};
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  patch::startOwnThread("tracecup-last", [mask] {
    for (int looks = 0; looks < 2; looks = areAllThreadsOurs() ? looks + 1 : 0)
      std::this_thread::sleep_for(kLookInterval);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): as the last thread would have.
  });
} catch (const std::system_error&) {
  // Then ours could not be started either.
}

}  // namespace

void watchMainThread() {
  static constinit pthread_key_t key{};
  if (pthread_key_create(&key, onMainThreadEnd) != 0) return;
  const auto mark = [] { pthread_setspecific(key, &kLookInterval); };
  if (gettid() == getpid()) mark();
  // Whichever thread forks is the child's main thread.
  pthread_atfork(nullptr, nullptr, mark);
}

}  // namespace tracecup::ending

#include "patch/thread_pause.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace tracecup::patch {
namespace {

// A runnable thread needs a turn on a CPU to take the signal, which is slow on a loaded machine.
constexpr Nanoseconds kPatience = 2 * kSecond;
// A thread that blocks the signal gets this long to unblock it or fall asleep.
constexpr Nanoseconds kPatienceWhileBlocked = 20 * kMillisecond;
constexpr size_t kMaxSignalled = 4096;

// Shared with the signal handler.
constinit std::atomic<int> holding = 0;
constinit std::atomic<int> inHandler = 0;
constinit std::span<const arch::MovedInstruction> movedInstructions;

void park(int /*signal*/, siginfo_t* /*info*/, void* interrupted) {
  const int savedErrno = errno;
  ++inHandler;
  if (holding != 0) {
    while (holding != 0) syscall(SYS_futex, &holding, FUTEX_WAIT_PRIVATE, 1, nullptr, nullptr, 0);
    auto& context = *static_cast<ucontext_t*>(interrupted);
    for (const auto& instruction : movedInstructions) {
      if (instruction.from != arch::programCounter(context)) continue;
      arch::setProgramCounter(context, instruction.to);
    }
  }
  --inHandler;
  errno = savedErrno;
}

// A real-time signal that the program does not handle, or 0. The handler stays installed, because
// a signal can arrive after we have given up on it.
int claimSignal() {
  for (int signal = SIGRTMAX - 2; signal > SIGRTMIN; --signal) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0) continue;
    if (action.sa_sigaction == park) return signal;
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = park;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigfillset(&action.sa_mask);
    if (sigaction(signal, &action, nullptr) == 0) return signal;
  }
  return 0;
}

struct ThreadStatus {
  bool running = false;
  uint64_t blockedSignals = 0;
};

ThreadStatus readStatus(int taskDirectory, const char* thread) {
  std::array<char, 4096> buffer{};
  std::snprintf(buffer.data(), buffer.size(), "%s/status", thread);
  const int file = openat(taskDirectory, buffer.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t length = read(file, buffer.data(), buffer.size());
  close(file);
  const std::string_view text(buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0)));

  ThreadStatus status;
  status.running = text.find("\nState:\tR") != std::string_view::npos;
  constexpr std::string_view kBlocked = "\nSigBlk:\t";
  if (const size_t field = text.find(kBlocked); field != std::string_view::npos) {
    std::from_chars(&text[field] + kBlocked.size(), text.end(), status.blockedSignals, 16);
  }
  return status;
}

class Pause {
 public:
  // Allocates everything now, while no thread is parked.
  explicit Pause(std::span<const arch::MovedInstruction> moved)
      : tasks_(opendir("/proc/self/task")) {
    signalled_.reserve(kMaxSignalled);
    movedInstructions = moved;
    holding = 1;
  }

  ~Pause() {
    holding = 0;
    syscall(SYS_futex, &holding, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
    while (inHandler != 0) sched_yield();
    if (tasks_ != nullptr) closedir(tasks_);
  }

  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

  // A parked thread sleeps, so the goal is a pass that finds no other thread running.
  bool parkRunningThreads() {
    if (tasks_ == nullptr) return false;
    const Nanoseconds start = hostNow();
    for (;;) {
      const Pass pass = signalRunningThreads();
      if (!pass.awaited && !pass.unreachable) return true;
      if (hostNow() - start > (pass.awaited ? kPatience : kPatienceWhileBlocked)) return false;
      sched_yield();
    }
  }

 private:
  struct Pass {
    bool awaited = false;
    bool unreachable = false;
  };

  Pass signalRunningThreads() {
    Pass pass;
    rewinddir(tasks_);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's own.
    while (const dirent* entry = readdir(tasks_)) {
      pid_t thread = 0;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), thread);
      if (thread == 0 || thread == self_) continue;
      const ThreadStatus status = readStatus(dirfd(tasks_), entry->d_name);
      if (!status.running) continue;
      const bool known =
          std::find(signalled_.begin(), signalled_.end(), thread) != signalled_.end();
      (known || sendSignal(thread, status) ? pass.awaited : pass.unreachable) = true;
    }
    return pass;
  }

  bool sendSignal(pid_t thread, const ThreadStatus& status) {
    if (signal_ == 0) signal_ = claimSignal();
    if (signal_ == 0 || signalled_.size() == kMaxSignalled) return false;
    if ((status.blockedSignals >> static_cast<unsigned>(signal_ - 1) & 1U) != 0) return false;
    signalled_.push_back(thread);
    syscall(SYS_tgkill, getpid(), thread, signal_);
    return true;
  }

  DIR* tasks_;
  pid_t self_ = gettid();
  int signal_ = 0;
  std::vector<pid_t> signalled_;
};

}  // namespace

bool withOtherThreadsParked(std::span<const arch::MovedInstruction> moved,
                            const std::function<void()>& change) {
  Pause pause(moved);
  const bool allParked = moved.empty() || pause.parkRunningThreads();
  change();
  return allParked;
}

}  // namespace tracecup::patch

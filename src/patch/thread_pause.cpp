#include "patch/thread_pause.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "patch/thread_states.h"

namespace tracecup::patch {
namespace {

// A runnable thread needs a turn on a CPU to take the signal, which is slow on a loaded machine.
constexpr Nanoseconds kPatienceWithThreads = 2 * kSecond;
// A thread that blocks the signal gets this long to unblock it or fall asleep.
constexpr Nanoseconds kPatienceWhileBlocked = 20 * kMillisecond;
constexpr size_t kMaxSignalled = 4096;
// Threads that wake on timers can keep the process from ever being seen still.
constexpr int kMostQuietPasses = 8;
// The C library's own. Only its brief critical sections block it, and our handler.
constexpr int kReservedSignal = 32;

struct Moves {
  std::vector<arch::MovedInstruction> instructions;
  const Moves* earlier = nullptr;
};

// Shared with the signal handler.
constinit std::atomic<int> holding = 0;
constinit std::atomic<int> inHandler = 0;
constinit const Moves* currentMoves = nullptr;
// Those of the pauses that ended before every thread had taken its signal. Never freed.
constinit std::atomic<const Moves*> overdueMoves = nullptr;

void resumeInCopy(const Moves* moves, ucontext_t& context) {
  for (; moves != nullptr; moves = moves->earlier) {
    for (const auto& [from, to] : moves->instructions) {
      if (from == arch::programCounter(context)) arch::setProgramCounter(context, to);
    }
  }
}

void park(int /*signal*/, siginfo_t* /*info*/, void* interrupted) {
  const int savedErrno = errno;
  ++inHandler;
  const bool isInTime = holding != 0;
  while (isInTime && holding != 0)
    syscall(SYS_futex, &holding, FUTEX_WAIT_PRIVATE, 1, nullptr, nullptr, 0);
  resumeInCopy(isInTime ? currentMoves : overdueMoves.load(),
               *static_cast<ucontext_t*>(interrupted));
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
    // Go's threads have no room for a handler on their own stacks.
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    // Not sigfillset, which leaves out the reserved signal.
    std::memset(&action.sa_mask, 0xFF, sizeof action.sa_mask);
    if (sigaction(signal, &action, nullptr) == 0) return signal;
  }
  return 0;
}

class Pause {
 public:
  // Allocates everything now, while no thread is parked.
  explicit Pause(std::span<const arch::MovedInstruction> moved)
      : moves_(new Moves{{moved.begin(), moved.end()}, overdueMoves}) {
    signalled_.reserve(kMaxSignalled);
    currentMoves = moves_.get();
    holding = 1;
  }
  ~Pause() {
    holding = 0;
    syscall(SYS_futex, &holding, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
    while (inHandler != 0) sched_yield();
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

  // A parked thread sleeps, so the goal is a moment at which no other thread runs. One pass cannot
  // show that: a thread may wake one that has been looked at, and fall asleep before its own turn.
  bool parkRunningThreads() {
    if (!threads_.areReadable()) return false;
    const Nanoseconds start = hostNow();
    uint64_t lastFingerprint = 0;
    for (int quietPasses = 0;;) {
      const Pass pass = signalRunningThreads();
      quietPasses = pass.awaited || pass.unreachable ? 0 : quietPasses + 1;
      const bool isStill = quietPasses > 1 && pass.isTelling && pass.fingerprint == lastFingerprint;
      if (isStill || quietPasses == kMostQuietPasses) return true;
      lastFingerprint = pass.fingerprint;
      if (quietPasses != 0) continue;
      if (hostNow() - start > (pass.awaited ? kPatienceWithThreads : kPatienceWhileBlocked)) {
        // A thread that has been signalled runs the handler before anything else, however late.
        overdueMoves = moves_.release();
        return !pass.unreachable;
      }
      sched_yield();
    }
  }

 private:
  struct Pass {
    bool awaited = false;      // Some thread will be parked soon.
    bool unreachable = false;  // Some thread runs, and has not been signalled.
    uint64_t fingerprint = 0;  // Changes if any thread has run and gone back to sleep.
    bool isTelling = true;     // False in a sandbox that counts no switches, as gVisor does.
  };

  Pass signalRunningThreads() {
    Pass pass;
    while (const std::optional<ThreadState> thread = threads_.next()) {
      pass.fingerprint += thread->id + thread->switches;
      pass.isTelling &= thread->switches != 0;
      if (thread->isAsleep) continue;
      const bool isSignalled =
          std::find(signalled_.begin(), signalled_.end(), thread->id) != signalled_.end() ||
          sendSignal(*thread);
      // Such as a thread that is starting, or is on its way out of the last pause.
      pass.awaited |= isSignalled || thread->blocks(kReservedSignal);
      pass.unreachable |= !isSignalled;
    }
    return pass;
  }

  bool sendSignal(const ThreadState& thread) {
    if (signal_ == 0) signal_ = claimSignal();
    if (signal_ == 0 || signalled_.size() == kMaxSignalled || thread.blocks(signal_)) return false;
    if (syscall(SYS_tgkill, getpid(), thread.id, signal_) != 0) return false;
    signalled_.push_back(thread.id);
    return true;
  }

  std::unique_ptr<const Moves> moves_;
  ThreadStates threads_;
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

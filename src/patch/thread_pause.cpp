#include "patch/thread_pause.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <thread>

#include "patch/unblockable_signal.h"

namespace tracecup::patch {
namespace {

// A runnable thread needs a turn on a CPU to take the signal, which is slow on a loaded machine.
constexpr Nanoseconds kPatienceWithThreads = 2 * kSecond;
// Far more than three instructions take, with any page faults that they cause.
constexpr Nanoseconds kRunToLeave = 20 * kMillisecond;
// For threads that cannot be listed: several turns on a loaded machine.
constexpr std::chrono::milliseconds kBlindWait(200);
constexpr size_t kMostThreads = 16384;

struct Parked {
  std::atomic<pid_t> thread;  // Written last.
  uintptr_t stackPointer;
};

// Shared with the signal handler.
constinit std::atomic<int> holding = 0;
constinit std::atomic<int> inHandler = 0;
constinit const Moves* currentMoves = nullptr;
// Those of the pauses that ended before every thread had taken its signal. Never freed.
constinit std::atomic<const Moves*> overdueMoves = nullptr;
constinit std::array<Parked, kMostThreads> parked{};
constinit std::atomic<size_t> parkedCount = 0;

std::span<Parked> parkedThreads() {
  return std::span(parked).first(std::min(parkedCount.load(), parked.size()));
}

void park(ucontext_t& interrupted) {
  ++inHandler;
  const bool isInTime = holding != 0;
  if (const Moves* moves = isInTime ? currentMoves : overdueMoves.load())
    arch::setProgramCounter(interrupted, moves->follow(arch::programCounter(interrupted)));
  if (const size_t index = isInTime ? parkedCount++ : SIZE_MAX; index < parked.size()) {
    parked[index].stackPointer = arch::stackPointer(interrupted);
    parked[index].thread = gettid();
  }
  while (isInTime && holding != 0)
    syscall(SYS_futex, &holding, FUTEX_WAIT_PRIVATE, 1, nullptr, nullptr, 0);
  --inHandler;
}

// As pthread_getcpuclockid makes it, from the kernel's id. 0 for a thread that has gone.
Nanoseconds cpuTimeOf(pid_t thread) {
  constexpr unsigned kOfOneThread = 6;
  return readClock(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3U | kOfOneThread));
}

}  // namespace

ThreadPause::ThreadPause(std::span<const arch::MovedInstruction> moved)
    : ownMoves_(std::make_unique<Moves>(moved, overdueMoves)) {
  [[maybe_unused]] static const int kChildHasNoneParked =
      pthread_atfork(nullptr, nullptr, [] { inHandler = holding = 0; });
  threads_.reserve(kMostThreads);
  // A handler on this thread could call a function that is barred, and would wait for ever.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previousMask_);
  currentMoves = moves_;
  holding = 1;
}

ThreadPause::~ThreadPause() {
  holding = 0;
  syscall(SYS_futex, &holding, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
  while (inHandler != 0) sched_yield();
  for (Parked& each : parkedThreads()) each.thread = 0;
  parkedCount = 0;
  pthread_sigmask(SIG_SETMASK, &previousMask_, nullptr);
}

bool ThreadPause::clearMovedInstructions() {
  const bool areAllListed = listThreads();
  if (!areAllListed) std::this_thread::sleep_for(kBlindWait);
  for (const Nanoseconds start = readClock(CLOCK_MONOTONIC);; sched_yield()) {
    // Read first, so that the last look comes after the deadline however slow this thread is.
    const bool isLast = readClock(CLOCK_MONOTONIC) - start > kPatienceWithThreads;
    for (Thread& thread : threads_) thread.isOutside = moveOutOfPatches(thread);
    std::erase_if(threads_, [](const Thread& thread) { return thread.isOutside; });
    if (threads_.empty()) return areAllListed;
    if (isLast) break;
  }
  // A thread that has been signalled runs the handler before anything else, however late.
  if (ownMoves_) overdueMoves = ownMoves_.release();
  return areAllListed && std::ranges::all_of(threads_, &Thread::isSignalled);
}

// A thread that starts later finds the way barred.
bool ThreadPause::listThreads() {
  if (!states_.areReadable()) return false;
  // Twice, because a listing can skip a thread when the one before it ends.
  for (int listing = 0; listing < 2; ++listing) {
    while (const std::optional<pid_t> id = states_.next()) {
      if (listing != 0 && std::ranges::find(threads_, *id, &Thread::id) != threads_.end()) continue;
      if (threads_.size() == kMostThreads) return false;
      threads_.push_back({*id, cpuTimeOf(*id)});
    }
  }
  return true;
}

// One step. Returns whether the thread is outside for good.
bool ThreadPause::moveOutOfPatches(Thread& thread) {
  // First, or a thread that has just been parked would pass for one that sleeps.
  const ThreadState state = states_.of(thread.id);
  for (const Parked& each : parkedThreads()) {
    if (each.thread != thread.id) continue;
    frames_.redirect(thread.id, each.stackPointer, *moves_);
    return true;
  }
  // A change to a frame comes too late if its handler is returning, so that takes another look.
  if (state.isAsleep) return !frames_.redirect(thread.id, state.stackPointer, *moves_);
  if (!thread.isSignalled && !state.blocks(kUnblockableSignal))
    thread.isSignalled = interrupt(thread.id, park);
  return !thread.isSignalled && cpuTimeOf(thread.id) - thread.firstCpuTime > kRunToLeave;
}

}  // namespace tracecup::patch

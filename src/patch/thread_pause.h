// A jump overwrites several short instructions, and another thread may be between two of them.
// The caller first bars the way into those instructions, so each thread has to be seen outside them
// only once:
//
//   asleep in a system call    it is outside, and a signal would end its sleep early
//   running                    it is parked in a signal handler, and resumes in the moved copy
//   deaf to the signal         it is outside once it has run for a while
//
// If a signal of the program's has interrupted it there, that handler returns into the copy too.
#pragma once

#include <csignal>
#include <memory>
#include <span>
#include <vector>

#include "base/clock.h"
#include "patch/moves.h"
#include "patch/signal_frames.h"
#include "patch/thread_states.h"

namespace tracecup::patch {

// One at a time. Do not allocate or lock while it lives, since a parked thread may hold any lock.
class ThreadPause {
 public:
  explicit ThreadPause(std::span<const arch::MovedInstruction> moved);
  ~ThreadPause();
  ThreadPause(const ThreadPause&) = delete;
  ThreadPause& operator=(const ThreadPause&) = delete;

  // Parks the threads that run. It may be called again, for those that have woken since.
  // False if it cannot tell that every other thread will stay out of the moved instructions.
  bool clearMovedInstructions();

 private:
  struct Thread {
    pid_t id = 0;
    Nanoseconds firstCpuTime = 0;
    bool isSignalled = false;
    bool isOutside = false;
  };

  bool listThreads();
  bool moveOutOfPatches(Thread& thread);

  // Null once a thread that is late may need them for good.
  std::unique_ptr<const Moves> ownMoves_;
  const Moves* moves_ = ownMoves_.get();
  ThreadStates states_;
  SignalFrames frames_;
  std::vector<Thread> threads_;
  sigset_t previousMask_{};
};

}  // namespace tracecup::patch

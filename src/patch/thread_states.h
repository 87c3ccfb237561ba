// What /proc says about the other threads of the process. Nothing here allocates after the
// constructor, since a parked thread may hold the allocator's lock.
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace tracecup::patch {

struct ThreadState {
  bool blocks(int signal) const {
    return (blockedSignals >> static_cast<unsigned>(signal - 1) & 1U) != 0;
  }

  // In a system call, or gone. A thread that waits for a page or for a debugger may be anywhere.
  bool isAsleep = true;
  uint64_t blockedSignals = 0;
  // 0 unless it is asleep, and in a sandbox that does not tell, as gVisor does not.
  uintptr_t stackPointer = 0;
};

class ThreadStates {
 public:
  ThreadStates();
  ~ThreadStates();
  ThreadStates(const ThreadStates&) = delete;
  ThreadStates& operator=(const ThreadStates&) = delete;

  bool areReadable() const { return tasks_ != nullptr; }
  // Nothing after the last thread, and then it starts again.
  std::optional<pid_t> next();
  ThreadState of(pid_t thread) const;

 private:
  DIR* tasks_;
  pid_t self_;
};

}  // namespace tracecup::patch

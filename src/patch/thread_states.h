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

  pid_t id = 0;
  // In a system call, or gone. A thread that waits for a page or for a debugger may be anywhere.
  bool isAsleep = true;
  uint64_t blockedSignals = 0;
  // How often it has left a CPU.
  uint64_t switches = 0;
};

class ThreadStates {
 public:
  ThreadStates();
  ~ThreadStates();
  ThreadStates(const ThreadStates&) = delete;
  ThreadStates& operator=(const ThreadStates&) = delete;

  bool areReadable() const { return tasks_ != nullptr; }
  // Nothing after the last thread, and then it starts again.
  std::optional<ThreadState> next();

 private:
  DIR* tasks_;
  pid_t self_;
};

}  // namespace tracecup::patch

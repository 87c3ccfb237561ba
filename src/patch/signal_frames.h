// A thread that is in a signal handler goes on where the signal interrupted it, and only the frame
// that the kernel has put on its stack says where that is.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>

#include "patch/moves.h"

namespace tracecup::patch {

// Nothing here allocates after the constructor.
class SignalFrames {
 public:
  SignalFrames();
  ~SignalFrames();
  SignalFrames(const SignalFrames&) = delete;
  SignalFrames& operator=(const SignalFrames&) = delete;

  // Has a thread's handlers return to the copies of moved instructions. True if any would have
  // returned to an original.
  bool redirect(pid_t thread, uintptr_t stackPointer, const Moves& moves);

 private:
  // As much as a handler may have used, with its frame: 256 KiB.
  using Stack = std::array<uintptr_t, 32768>;

  int memory_;
  std::unique_ptr<Stack> stack_;
};

}  // namespace tracecup::patch

#include "patch/signal_frames.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>

namespace tracecup::patch {
namespace {

constexpr size_t kWord = sizeof(uintptr_t);

// The C library keeps a thread's list of robust mutexes just above its stack. For any
// other stack the result is too large.
size_t bytesAbove(pid_t thread, uintptr_t stackPointer) {
  uintptr_t top = 0;
  size_t unused = 0;
  syscall(SYS_get_robust_list, thread, &top, &unused);
  return top - stackPointer;
}

}  // namespace

// Through the file, since a stack may end anywhere, or go with its thread.
SignalFrames::SignalFrames()
    : memory_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)),
      stack_(std::make_unique_for_overwrite<Stack>()) {}

SignalFrames::~SignalFrames() {
  if (memory_ >= 0) close(memory_);
}

// The frame is another thread's, and may be a dead one among its variables.
[[gnu::no_sanitize("address", "thread")]] bool SignalFrames::redirect(pid_t thread,
                                                                      uintptr_t stackPointer,
                                                                      const Moves& moves) {
  if (stackPointer == 0) return false;
  stackPointer -= stackPointer % kWord;
  Stack& stack = *stack_;
  const ssize_t size =
      pread(memory_, stack.data(), std::min(bytesAbove(thread, stackPointer), sizeof stack),
            static_cast<off_t>(stackPointer));
  const size_t words = static_cast<size_t>(std::max<ssize_t>(size, 0)) / kWord;
  const size_t fromLink = (arch::kProgramCounterOffset - offsetof(ucontext_t, uc_link)) / kWord;
  bool found = false;
  for (size_t i = fromLink; i < words; ++i) {
    uintptr_t original = stack[i];
    // The kernel leaves the link null.
    const uintptr_t copy = stack[i - fromLink] == 0 ? moves.follow(original) : original;
    if (copy == original) continue;
    found = true;
    // Unless the thread has woken, and has put something else there.
    __atomic_compare_exchange_n(reinterpret_cast<uintptr_t*>(stackPointer) + i, &original, copy,
                                false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
  return found;
}

}  // namespace tracecup::patch

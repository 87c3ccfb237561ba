#include "patch/unblockable_signal.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>

namespace tracecup::patch {
namespace {

using SignalHandler = void (*)(int, siginfo_t*, void*);

// The C library's sigaction refuses this signal.
struct KernelAction {
  SignalHandler handler;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

constinit std::atomic<SignalHandler> librarysHandler = nullptr;
constinit std::atomic<void (*)(ucontext_t&)> ownHandler = nullptr;

void onSignal(int signal, siginfo_t* info, void* interrupted) {
  if (info->si_code != SI_QUEUE) return librarysHandler.load()(signal, info, interrupted);
  const int savedErrno = errno;
  ownHandler.load()(*static_cast<ucontext_t*>(interrupted));
  errno = savedErrno;
}

bool shareSignal() {
  KernelAction action{};
  if (syscall(SYS_rt_sigaction, kUnblockableSignal, nullptr, &action, sizeof action.mask) != 0)
    return false;
  if (action.handler == onSignal) return true;
  // The C library installs its handler before it starts its first thread.
  if ((action.flags & SA_SIGINFO) == 0) return false;
  // Only once: a second copy of tracecup may have taken the signal, and passes it on to this one.
  if (librarysHandler == nullptr) librarysHandler = action.handler;
  action.handler = onSignal;
  // Go's threads have no room for a handler on their own stacks.
  action.flags |= SA_RESTART | SA_ONSTACK;
  action.mask = UINT64_MAX;
  return syscall(SYS_rt_sigaction, kUnblockableSignal, &action, nullptr, sizeof action.mask) == 0;
}

}  // namespace

bool interrupt(pid_t thread, void (*handler)(ucontext_t&)) {
  ownHandler = handler;
  siginfo_t info{};
  info.si_code = SI_QUEUE;  // The C library's own come from tgkill.
  return shareSignal() &&
         syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, kUnblockableSignal, &info) == 0;
}

}  // namespace tracecup::patch

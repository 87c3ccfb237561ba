#include "ending/signals.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "ending/notice.h"
#include "patch/arch.h"

namespace tracecup::ending {
namespace {

using Action = struct sigaction;

constexpr Nanoseconds kLongestHold = 20 * kMillisecond;
constexpr Nanoseconds kTimeToLetGo = 50 * kMicrosecond;

constinit void* originalSigaction = nullptr;
constinit std::atomic<bool> mayStandIn = true;
struct FatalSignal {
  pid_t process;
  int signal;
};
constinit std::atomic<FatalSignal> fatalSignal;
constinit std::atomic<bool> standsIn = false;
// What the program takes each signal's action to be, while the real one is ours.
constinit std::array<Action, NSIG> shown{};

int setAction(int signal, const Action* action, Action* previous) {
  return reinterpret_cast<decltype(&sigaction)>(originalSigaction)(signal, action, previous);
}

bool endsProcessByDefault(int signal) {
  switch (signal) {
    case SIGKILL:  // It cannot be handled.
    case SIGSTOP:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGCONT:
    case SIGCHLD:
    case SIGURG:
    case SIGWINCH:
      return false;
    default:
      return signal > 0 && signal < NSIG;
  }
}

// One that this thread has not caused, and which could as well have come a moment later.
bool isFromOutside(int signal, const siginfo_t& info) {
  const bool isFault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
                       signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
  return !isFault && (info.si_code == SI_KERNEL || info.si_code == SI_TIMER ||
                      (info.si_code == SI_USER && info.si_pid != getpid()));
}

// The C library's timer functions are not safe in a handler.
bool sendAgain(int signal, Nanoseconds delay, int recipient) {
  sigevent event{};
  event.sigev_signo = signal;
  event.sigev_notify = recipient;
  event._sigev_un._tid = gettid();
  const itimerspec once{{}, {delay / kSecond, delay % kSecond}};
  int timer = 0;
  return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
         syscall(SYS_timer_settime, timer, 0, &once, nullptr) == 0;
}

// The thread may hold a lock that the notice needs. So if that is slow, the thread
// goes on for a moment, and is stopped again elsewhere. Returns whether it is to go on.
bool giveNoticeOrLetGo(int signal, const siginfo_t& info, const ucontext_t& interrupted) {
  static constinit std::atomic<int> turns = 0;
  // The program must not see a system call fail.
  const bool mayLetGo = patch::arch::resultRegister(interrupted) != -EINTR &&
                        isFromOutside(signal, info) && ++turns <= kLongestNotice / kLongestHold;
  if (giveNotice(TRACECUP_ENDING_SIGNAL, signal, mayLetGo ? kLongestHold : kLongestNotice))
    return false;
  const int savedErrno = errno;
  // The first is in case the thread ends or blocks the signal meanwhile.
  const bool goesOn = mayLetGo && sendAgain(signal, kLongestNotice, SIGEV_SIGNAL) &&
                      sendAgain(signal, kTimeToLetGo, SIGEV_THREAD_ID);
  errno = savedErrno;
  return goesOn;
}

// The signal is sent again, and arrives on return. So a core dump shows the original place and
// cause.
void onFatalSignal(int signal, siginfo_t* info, void* interrupted) {
  fatalSignal = {getpid(), signal};
  auto& context = *static_cast<ucontext_t*>(interrupted);
  if (giveNoticeOrLetGo(signal, *info, context)) return;
  const Action byDefault{};
  setAction(signal, &byDefault, nullptr);
  sigdelset(&context.uc_sigmask, signal);
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info) != 0) std::raise(signal);
}

Action standIn(int signal) {
  Action action{};
  action.sa_sigaction = onFatalSignal;
  // Only a stack overflow needs the alternate stack, which may be too small for a signal's frame.
  action.sa_flags = SA_SIGINFO | SA_RESTART | (signal == SIGSEGV ? SA_ONSTACK : 0);
  sigfillset(&action.sa_mask);
  return action;
}

// For a handler with SA_RESETHAND, in whose place the kernel has just put the default.
void onSignalOnce(int signal, siginfo_t* info, void* interrupted) {
  const Action programs = shown[signal];
  if (noticeIsPrepared()) {
    const Action ours = standIn(signal);
    shown[signal].sa_handler = SIG_DFL;
    setAction(signal, &ours, nullptr);
  }
  if ((programs.sa_flags & SA_SIGINFO) != 0)
    return programs.sa_sigaction(signal, info, interrupted);
  if (programs.sa_handler != SIG_DFL) return programs.sa_handler(signal);
  onFatalSignal(signal, info, interrupted);
}

bool isOurs(const Action& action) {
  return action.sa_sigaction == onFatalSignal || action.sa_sigaction == onSignalOnce;
}

// What is really installed for one of the program's actions.
Action realActionFor(int signal, Action action) {
  if (action.sa_handler == SIG_DFL) return standIn(signal);
  if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_RESETHAND) != 0 && !isOurs(action)) {
    action.sa_sigaction = onSignalOnce;
    action.sa_flags |= SA_SIGINFO;
  }
  return action;
}

int onSigaction(patch::Tag /*unused*/, int signal, const Action* action, Action* previous) {
  if (!endsProcessByDefault(signal)) return setAction(signal, action, previous);
  const Action shownBefore = shown[signal];
  Action real{};
  if (action != nullptr && !isOurs(*action) && noticeIsPrepared()) {
    real = realActionFor(signal, *action);
    if (isOurs(real)) shown[signal] = *action;
    action = &real;
  }
  const int result = setAction(signal, action, previous);
  if (result == 0 && previous != nullptr && isOurs(*previous)) *previous = shownBefore;
  return result;
}

// One that has been sent, and that the chosen thread has yet to take. 0 if there is none.
int pendingFatalSignal() {
  sigset_t all{};
  sigset_t blocked{};
  sigset_t pending{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &blocked);
  sigpending(&pending);  // It tells only of those that are blocked.
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  for (int signal = 1; standsIn && signal < NSIG; ++signal) {
    Action real{};
    if (sigismember(&pending, signal) == 1 && sigismember(&blocked, signal) == 0 &&
        setAction(signal, nullptr, &real) == 0 && real.sa_sigaction == onFatalSignal)
      return signal;
  }
  return 0;
}

bool isSame(const Action& a, const Action& b) {
  return a.sa_handler == b.sa_handler && a.sa_flags == b.sa_flags;
}

}  // namespace

patch::Hook hookForSigaction(const patch::FunctionCode& code) {
  return {.target = code,
          .handler = reinterpret_cast<void*>(&onSigaction),
          .gate = &standsIn,
          .original = &originalSigaction};
}

void yieldToFatalSignal() {
  if (!noticeIsPrepared()) return;
  const FatalSignal taken = fatalSignal;
  const int signal = taken.process == getpid() ? taken.signal : pendingFatalSignal();
  if (signal == 0) return;
  // That thread ends the process, unless it is this one and has been let go.
  giveNotice(TRACECUP_ENDING_SIGNAL, signal);
  const timespec moment{0, kLongestHold};
  syscall(SYS_nanosleep, &moment, nullptr);
  const Action byDefault{};
  setAction(signal, &byDefault, nullptr);
  sigset_t only{};
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

void leaveSignalsAlone() { mayStandIn = false; }

void standInForDefaults() {
  // The kernel spares the first process of a container the default actions.
  if (originalSigaction == nullptr || !mayStandIn || getpid() == 1) return;
  const int savedErrno = errno;
  standsIn = true;
  for (int signal = 1; signal < NSIG; ++signal) {
    Action present{};
    if (!endsProcessByDefault(signal) || setAction(signal, nullptr, &present) != 0) continue;
    const Action real = realActionFor(signal, present);
    if (isOurs(present) || !isOurs(real)) continue;
    shown[signal] = present;
    Action replaced{};
    // Another thread may have changed it meanwhile.
    if (setAction(signal, &real, &replaced) == 0 && !isSame(replaced, present))
      setAction(signal, &replaced, nullptr);
  }
  errno = savedErrno;
}

}  // namespace tracecup::ending

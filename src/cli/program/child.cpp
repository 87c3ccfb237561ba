#include "cli/program/child.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <set>
#include <utility>

#include "base/text/printable.h"
#include "cli/program/command.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

constexpr int kKilledBase = 128;

sigset_t watchedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

// Returns 0 or an errno.
int spawn(const std::vector<std::string>& command, const sigset_t& mask, pid_t& child) {
  const std::vector<char*> arguments = argumentVector(command);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

int waitForwardingSignals(pid_t child, const sigset_t& watched, ChildOptions& options) {
  using trace::kSecond;
  for (;;) {
    int status = 0;
    // Any other process that has ended is an orphan which this one adopted.
    const pid_t ended = waitpid(options.waitsForAll ? -1 : child, &status, WNOHANG);
    if (ended == child || ended < 0) return status;
    if (ended > 0) continue;
    const uint64_t now = trace::now();
    if (options.signal != 0 &&
        (now >= options.signalTime || (options.isSignalDue && options.isSignalDue())))
      kill(child, std::exchange(options.signal, 0));
    const uint64_t left = std::min(options.signalTime - now, kSecond / 10);
    const timespec timeout{static_cast<time_t>(left / kSecond), static_cast<long>(left % kSecond)};
    siginfo_t info{};
    const int signal = sigtimedwait(&watched, &info, options.signal != 0 ? &timeout : nullptr);
    // The terminal signals the whole process group, so the child has those already.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
  }
}

// Any signal but SIGCHLD ends the wait, and leaves the orphans running. Each gets `sent`, if the
// program has.
void waitForOrphans(const sigset_t& watched, int sent) {
  std::set<pid_t> signalled;
  for (pid_t ended = 0; ended >= 0;) {
    std::ifstream orphans("/proc/thread-self/children");
    for (pid_t orphan = 0; sent != 0 && orphans >> orphan;) {
      if (signalled.insert(orphan).second) kill(orphan, sent);
    }
    ended = waitpid(-1, nullptr, WNOHANG);
    const int signal = ended == 0 ? sigwaitinfo(&watched, nullptr) : 0;
    if (signal > 0 && signal != SIGCHLD) return;
  }
}

}  // namespace

ChildResult runChild(const std::vector<std::string>& command, const ChildOptions& options) {
  if (options.waitsForAll) prctl(PR_SET_CHILD_SUBREAPER, 1);
  // An inherited SIG_IGN would make the kernel discard the child's status.
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t watched = watchedSignals();
  sigset_t original;
  pthread_sigmask(SIG_BLOCK, &watched, &original);

  pid_t child = 0;
  if (const int error = spawn(command, original, child); error != 0) {
    return {false, reportCannotRun(command[0], error)};
  }
  // A closed pipe must not replace the program's status.
  std::signal(SIGPIPE, SIG_IGN);
  ChildOptions left = options;
  const int status = waitForwardingSignals(child, watched, left);
  if (options.waitsForAll) waitForOrphans(watched, left.signal == 0 ? options.signal : 0);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  if (WIFEXITED(status)) return {true, WEXITSTATUS(status)};
  std::fprintf(stderr, "tracecup: %s was ended by signal %d (%s)\n", printable(command[0]).c_str(),
               WTERMSIG(status), strsignal(WTERMSIG(status)));  // NOLINT(concurrency-mt-unsafe)
  return {true, kKilledBase + WTERMSIG(status)};
}

}  // namespace tracecup::cli

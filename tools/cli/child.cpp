#include "cli/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/command.h"

namespace tracecup::cli {
namespace {

constexpr int kKilledBase = 128;

sigset_t watchedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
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

int waitForwardingSignals(pid_t child, const sigset_t& watched) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&watched, &info);
    // The terminal signals the whole process group, so the child has those already.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
  }
  return status;
}

}  // namespace

ChildResult runChild(const std::vector<std::string>& command) {
  // An inherited SIG_IGN would make the kernel discard the child's status.
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t watched = watchedSignals();
  sigset_t original;
  pthread_sigmask(SIG_BLOCK, &watched, &original);

  pid_t child = 0;
  if (const int error = spawn(command, original, child); error != 0) {
    return {false, reportCannotRun(command[0], error)};
  }
  const int status = waitForwardingSignals(child, watched);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  if (WIFEXITED(status)) return {true, WEXITSTATUS(status)};
  std::fprintf(stderr, "tracecup: %s was ended by signal %d\n", command[0].c_str(),
               WTERMSIG(status));
  return {true, kKilledBase + WTERMSIG(status)};
}

}  // namespace tracecup::cli

#include "cli/program/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/text/format.h"
#include "base/text/printable.h"
#include "cli/program/command.h"
#include "cli/program/signal_witness.h"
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

void addDescendants(pid_t parent, std::vector<pid_t>& all) {
  std::error_code hasEnded;
  for (const auto& thread :
       std::filesystem::directory_iterator(formatted("/proc/{}/task", parent), hasEnded)) {
    std::ifstream children(thread.path() / "children");
    for (pid_t child = 0; children >> child;) {
      all.push_back(child);
      addDescendants(child, all);
    }
  }
}

// Sends the options' signal if it is due, and waits for one of the watched signals or a moment.
// `child` is 0 once it has ended.
siginfo_t awaitSignal(pid_t child, pid_t witness, const sigset_t& watched, ChildOptions& options) {
  const uint64_t now = trace::now();
  if (options.signal != 0 &&
      (now >= options.signalTime || (options.isSignalDue && options.isSignalDue()))) {
    std::vector<pid_t> recipients;
    if (options.signalsAll || child == 0) addDescendants(getpid(), recipients);
    std::erase(recipients, witness);
    if (recipients.empty() && child != 0) recipients.push_back(child);
    for (const pid_t each : recipients) kill(each, options.signal);
    options.signal = 0;
  }
  const uint64_t left = options.signal != 0 ? options.signalTime - now : UINT64_MAX;
  const timespec moment{0, static_cast<long>(std::min(left, trace::kSecond / 10))};
  siginfo_t info{};
  sigtimedwait(&watched, &info, &moment);
  return info;
}

bool asksToStop(const siginfo_t& info) { return info.si_signo != 0 && info.si_signo != SIGCHLD; }

bool isFromKeyboard(const siginfo_t& info) {
  return info.si_code == SI_KERNEL && (info.si_signo == SIGINT || info.si_signo == SIGQUIT);
}

// The child has what was sent to the whole group, and a second signal may cut its clean-up short.
void passOn(const siginfo_t& info, pid_t child, SignalWitness& witness) {
  const bool isForGroup = witness.hasSeen(info.si_signo) || isFromKeyboard(info);
  if (isForGroup) {
    // timeout signals this process, and then the group.
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, info.si_signo);
    const timespec none{};
    sigtimedwait(&same, nullptr, &none);
  }
  if (!isForGroup || getpgid(child) != getpgrp()) kill(child, info.si_signo);
}

// A shell goes on with its script after Ctrl-C, unless the command has died of it.
void endByInterrupt() {
  std::fflush(nullptr);
  std::signal(SIGINT, SIG_DFL);
  raise(SIGINT);
}

int waitForwardingSignals(pid_t child, const sigset_t& watched, ChildOptions& options,
                          bool& hadCtrlC) {
  SignalWitness witness;
  for (;;) {
    int status = 0;
    // Any other process that has ended is an orphan which this one adopted.
    const pid_t ended = waitpid(options.waitsForAll ? -1 : child, &status, WNOHANG);
    if (ended == child || ended < 0) return status;
    if (ended > 0) continue;
    const siginfo_t info = awaitSignal(child, witness.pid(), watched, options);
    hadCtrlC |= isFromKeyboard(info);
    if (info.si_signo == 0) witness.forgetOld();
    if (asksToStop(info)) passOn(info, child, witness);
  }
}

// Any signal but SIGCHLD ends the wait, and leaves the orphans running.
void waitForOrphans(const sigset_t& watched, ChildOptions& options) {
  for (pid_t ended = 0; ended >= 0;) {
    ended = waitpid(-1, nullptr, WNOHANG);
    if (ended == 0 && asksToStop(awaitSignal(0, 0, watched, options))) return;
  }
}

// As in a shell, a text file with no #! line is a script for sh. Returns 0 or an errno.
int start(std::vector<std::string> command, const sigset_t& blocked, pid_t& child) {
  const int error = spawn(command, blocked, nullptr, environ, child);
  if (error != ENOEXEC) return error;
  command[0] = programNamed(command[0]);
  std::array<char, 80> head{};
  std::ifstream file(command[0]);
  file.read(head.data(), head.size());
  if (std::memchr(head.data(), 0, file.gcount()) != nullptr) return error;
  command.insert(command.begin(), {"/bin/sh", "--"});
  return spawn(command, blocked, nullptr, environ, child);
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
  if (const int error = start(command, original, child); error != 0) {
    return {false, reportCannotRun(command[0], error)};
  }
  // A closed pipe must not replace the program's status.
  std::signal(SIGPIPE, SIG_IGN);
  ChildOptions left = options;
  bool hadCtrlC = false;
  const int status = waitForwardingSignals(child, watched, left, hadCtrlC);
  if (options.waitsForAll) waitForOrphans(watched, left);
  // One that came as the program ended must not cost its summary.
  const timespec none{};
  for (siginfo_t info{}; sigtimedwait(&watched, &info, &none) > 0;)
    hadCtrlC |= isFromKeyboard(info);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  if (WIFEXITED(status)) return {true, WEXITSTATUS(status)};
  if (hadCtrlC && WTERMSIG(status) == SIGINT) std::atexit(endByInterrupt);
  std::fprintf(stderr, "tracecup: %s was ended by signal %d (%s)\n", printable(command[0]).c_str(),
               WTERMSIG(status), strsignal(WTERMSIG(status)));  // NOLINT(concurrency-mt-unsafe)
  return {true, kKilledBase + WTERMSIG(status)};
}

}  // namespace tracecup::cli

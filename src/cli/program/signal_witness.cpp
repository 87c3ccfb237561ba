#include "cli/program/signal_witness.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "base/text/format.h"
#include "cli/program/command.h"

namespace tracecup::cli {
namespace {

// Slurm and systemd signal a job's processes one after another.
constexpr std::chrono::milliseconds kLongestLag(5);

}  // namespace

// It is `cat` and not a fork, or whoever signals each tracecup by name would seem to mean the
// group. Its signals are blocked, and so stay pending.
SignalWitness::Process::Process() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  sigset_t all;
  sigfillset(&all);
  // The program may have been given a path of its own.
  const std::vector<std::string> command{programNamed("cat").empty() ? "/bin/cat" : "cat"};
  std::array<char*, 1> noVariables{};
  if (spawn(command, all, &actions, noVariables.data(), pid_) != 0) pid_ = 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  input_ = ends[1];
}

SignalWitness::Process::~Process() {
  if (input_ >= 0) close(input_);
  // It may have been killed and reaped, and its pid be another's.
  if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

uint64_t SignalWitness::Process::pendingSignals() const {
  std::ifstream status(formatted("/proc/{}/status", pid_));
  uint64_t pending = 0;
  for (std::string word; status >> word;) {
    if (word == "ShdPnd:") status >> std::hex >> pending;
  }
  return pending;
}

// Nothing clears another process's pending signals, so it is replaced. The new one starts first, or
// a signal could pass between them.
void SignalWitness::collect() {
  if (process_->pendingSignals() == 0) return;
  seen_ |= std::exchange(process_, std::make_unique<Process>())->pendingSignals();
}

void SignalWitness::forgetOld() {
  seen_ = 0;
  collect();
}

bool SignalWitness::hasSeen(int signal) {
  const uint64_t bit = uint64_t{1} << static_cast<unsigned>(signal - 1);
  if (((seen_ | process_->pendingSignals()) & bit) == 0) std::this_thread::sleep_for(kLongestLag);
  collect();
  return (std::exchange(seen_, seen_ & ~bit) & bit) != 0;
}

}  // namespace tracecup::cli

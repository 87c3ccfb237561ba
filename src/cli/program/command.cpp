#include "cli/program/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <sstream>
#include <system_error>

#include "base/text/printable.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

bool isRunnableFile(const fs::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
}

}  // namespace

std::vector<char*> argumentVector(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

int spawn(const std::vector<std::string>& command, const sigset_t& blocked,
          const posix_spawn_file_actions_t* actions, char* const* variables, pid_t& child) {
  const std::vector<char*> arguments = argumentVector(command);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawnp(&child, arguments[0], actions, &attributes, arguments.data(), variables);
  posix_spawnattr_destroy(&attributes);
  return error;
}

int reportCannotRun(const std::string& program, int error) {
  std::fprintf(stderr, "tracecup: error: cannot run %s: %s\n", printable(program).c_str(),
               std::generic_category().message(error).c_str());
  return error == ENOENT ? kNotFound : kCannotExecute;
}

fs::path programNamed(const std::string& word) {
  if (word.find('/') != std::string::npos) return isRunnableFile(word) ? word : "";
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): one thread.
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::path program = fs::path(folder.empty() ? "." : folder) / word; isRunnableFile(program))
      return program;
  }
  return {};
}

std::string standardOutputOf(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  sigset_t none;
  sigemptyset(&none);
  pid_t child = 0;
  const int error = spawn(command, none, &actions, environ, child);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = read(ends[0], part.data(), part.size())) > 0;)
    output.append(part.data(), size);
  close(ends[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return output;
}

}  // namespace tracecup::cli

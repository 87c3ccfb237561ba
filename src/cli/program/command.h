// What the ways of starting a program have in common.
#pragma once

#include <spawn.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

namespace tracecup::cli {

// Ends with a null, and points into `command`.
std::vector<char*> argumentVector(const std::vector<std::string>& command);

// Takes an errno. Returns a shell's exit status: 127 for a missing program, and otherwise 126.
int reportCannotRun(const std::string& program, int error);

// Empty if the word names no program.
std::filesystem::path programNamed(const std::string& word);

// Nothing if the command cannot be run. Its errors are dropped.
std::string standardOutputOf(const std::vector<std::string>& command);

// Starts it with those signals blocked. `actions` may be null. Returns 0 or an errno.
int spawn(const std::vector<std::string>& command, const sigset_t& blocked,
          const posix_spawn_file_actions_t* actions, char* const* variables, pid_t& child);

}  // namespace tracecup::cli

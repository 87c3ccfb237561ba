#include "cli/command.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace tracecup::cli {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

}  // namespace

std::vector<char*> argumentVector(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

int reportCannotRun(const std::string& program, int error) {
  std::fprintf(stderr, "tracecup: error: cannot run %s: %s\n", program.c_str(),
               std::generic_category().message(error).c_str());
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace tracecup::cli

#include "cli/exec.h"

#include <unistd.h>

#include <cerrno>

#include "cli/program/command.h"
#include "cli/program/environment.h"
#include "cli/program/library.h"

namespace tracecup::cli {

int exec(const std::vector<std::string>& command) {
  applySettings(allClientSettings(chooseLibrary(command).path));
  const std::vector<char*> arguments = argumentVector(command);
  execvp(arguments[0], arguments.data());
  return reportCannotRun(command[0], errno);
}

}  // namespace tracecup::cli

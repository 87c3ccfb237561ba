#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

struct ChildResult {
  bool started = false;
  // As a shell gives it: 128 plus the number of a fatal signal, 127 for a missing program.
  int status = 0;
};

// Runs a command to its end. Signals that ask this process to stop go to the command instead.
ChildResult runChild(const std::vector<std::string>& command);

}  // namespace tracecup::cli

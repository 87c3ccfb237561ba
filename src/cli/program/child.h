#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tracecup::cli {

struct ChildOptions {
  // Also wait for the processes that it leaves behind.
  bool waitsForAll = false;
  // Unless it is 0, this signal is sent at that time of the wall clock.
  int signal = 0;
  uint64_t signalTime = 0;
  // It goes to the program's descendants too.
  bool signalsAll = false;
  // If it is set, it is asked now and then whether to send the signal sooner.
  std::function<bool()> isSignalDue;
};

struct ChildResult {
  bool started = false;
  // As a shell gives it: 128 plus the number of a fatal signal, 127 for a missing program.
  int status = 0;
};

// Runs a command to its end. Signals that ask this process to stop go to the command instead.
ChildResult runChild(const std::vector<std::string>& command, const ChildOptions& options = {});

}  // namespace tracecup::cli

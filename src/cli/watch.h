#pragma once

#include "cli/run/options.h"

namespace tracecup::cli {

struct WatchOptions {
  // Only the output, the sources and the command are used.
  RunOptions run;
  // In seconds.
  double history = 10;
  double hang = 60;
};

// Returns the program's exit status.
int watchProgram(const WatchOptions& options);

}  // namespace tracecup::cli

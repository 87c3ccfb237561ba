#pragma once

#include "cli/run/options.h"

namespace tracecup::cli {

// The status when tracecup itself fails, as with env and timeout.
inline constexpr int kOwnFailure = 125;

// Returns the program's exit status.
int run(const RunOptions& options);

}  // namespace tracecup::cli

#pragma once

#include "cli/files/conversion.h"

namespace tracecup::cli {

// Prints the tables and diagnostics of the traces. Returns the exit status.
int printStats(const ConvertOptions& options);

}  // namespace tracecup::cli

#pragma once

#include "cli/files/conversion.h"

namespace tracecup::cli {

// Converts the traces to one file of another format. Returns the exit status.
int exportTraces(const ConvertOptions& options);

}  // namespace tracecup::cli

#pragma once

#include "cli/files/conversion.h"

namespace tracecup::cli {

// Joins the traces into one, and warns of missing ranks. Returns the exit status.
int mergeTraces(const ConvertOptions& options);

}  // namespace tracecup::cli

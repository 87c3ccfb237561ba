// The files of a run.
#pragma once

#include "cli/run/options.h"

namespace tracecup::cli {

// Sets the run's pattern, creates the trace and returns its path. An earlier one stays until there
// is something to replace it with. If the name differs between processes, each creates its own:
// then this only checks that they can, and returns "".
std::string prepareOutput(const RunOptions& options, trace::RunSettings& run);

// Writes each trace as SQLite beside itself. A failure is printed.
void exportToSqlite(const std::vector<std::string>& traces, bool overwrite);

}  // namespace tracecup::cli

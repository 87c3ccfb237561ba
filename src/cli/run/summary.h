#pragma once

#include <string>
#include <vector>

#include "analysis/findings.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

// What a run ends with: tables, diagnostics, and where the trace is. `ownFile` is the one that the
// tool made, if it made one; the files of ranks are added to it. Failures become diagnostics.
std::string summarise(const trace::RunSettings& run, const std::string& ownFile, bool withTables,
                      analysis::Findings findings);

}  // namespace tracecup::cli

#pragma once

#include <string_view>

#include "analysis/findings.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

// Takes the list of -t. It sets the variables with which NVIDIA's libraries make NVTX ranges, and
// adds a note for each source that tracecup lacks. Throws for one that nsys does not have either.
void chooseSources(std::string_view list, trace::RunSettings& run, analysis::Findings& findings);

}  // namespace tracecup::cli

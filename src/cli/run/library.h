#pragma once

#include "analysis/diagnostics.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

// Applies the settings of `tracecup exec`, without that for nsys, and with that for NVTX only if
// the run needs it.
void pointAtLibrary(const std::vector<std::string>& command, const trace::RunSettings& run,
                    analysis::Diagnostics& diagnostics);

}  // namespace tracecup::cli

// Writing to a file that several processes share. Every function throws std::system_error.
#pragma once

#include <string>

#include "trace/output/run_settings.h"

namespace tracecup::trace {

// Appends all of the bytes or none, to a file that exists.
void appendToFile(const std::string& path, std::string_view bytes);

// Makes the file a trace of this run, unless it is one already. Returns false if it holds
// something else and the run may not replace files.
bool claimFile(const std::string& path, const RunSettings& run);

}  // namespace tracecup::trace

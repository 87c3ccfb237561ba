// Writing to a file that several processes share. Every function throws std::system_error.
#pragma once

#include <string>

#include <optional>

#include "trace/output/run_settings.h"

namespace tracecup::trace {

// Appends all of the bytes or none, to a file that exists.
void appendToFile(const std::string& path, std::string_view bytes);

// Appends chunks in the same way. Returns false, and writes nothing, if the file is no longer a
// trace of the run. First it cuts off a chunk that a process was killed in the middle of. It opens
// the file, unless it is given a descriptor for reading and appending.
bool appendChunks(const std::string& path, uint64_t run, std::string_view chunks,
                  int descriptor = -1);

// Makes the file a trace of this run, unless it is one already. Returns false if it holds something
// else and the run may not replace files, or if it is in use.
bool claimFile(const std::string& path, const RunSettings& run);

// The process that began the trace in the file, if that is another one of this host and still runs.
std::optional<uint32_t> userOf(const std::string& path);

}  // namespace tracecup::trace

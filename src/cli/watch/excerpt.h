#pragma once

#include <functional>

#include "cli/files/output_file.h"
#include "cli/watch/answers.h"

namespace tracecup::cli {

// Throws std::runtime_error, with the cause, if there is nothing to write.
void checkHasChunks(const Answers& answers);

// Writes the answers to a snapshot or a capture as one trace. Keepers send whole series, so it
// leaves out what is older than the history, or lies outside the capture.
void writeExcerpt(const Answers& answers, watch::Request::Kind kind, OutputFile& file);

// Creates an empty file with the first name that is free, and returns that. `name` gives them in
// turn.
std::string reserveName(const std::function<std::string(int)>& name);

}  // namespace tracecup::cli

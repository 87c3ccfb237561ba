#pragma once

#include "cli/doctor/checklist.h"
#include "cli/program/library.h"

namespace tracecup::cli {

// Checks that the library can be preloaded into the command's program, and which CUDA runtime and
// libcupti that program has. It does not run the program.
void checkProgram(const std::vector<std::string>& command, const LibraryChoice& library,
                  Checklist& checks);

}  // namespace tracecup::cli

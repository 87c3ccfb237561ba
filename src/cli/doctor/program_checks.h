#pragma once

#include "cli/doctor.h"
#include "cli/program/library.h"

namespace tracecup::cli {

// Whether the library gets into the command's program, and what it finds there. The program is not
// run.
void checkProgram(const std::vector<std::string>& command, const LibraryChoice& library,
                  Checklist& checks);

}  // namespace tracecup::cli

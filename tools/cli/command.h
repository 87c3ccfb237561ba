// What the ways of starting a program have in common.
#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

// Ends with a null, and points into `command`.
std::vector<char*> argumentVector(const std::vector<std::string>& command);

// Takes an errno. Returns a shell's exit status: 127 for a missing program, and otherwise 126.
int reportCannotRun(const std::string& program, int error);

}  // namespace tracecup::cli

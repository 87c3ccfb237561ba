#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

// Becomes the command, with every client pointed at tracecup. Returns only if it cannot be run,
// with the exit status that says why.
int exec(const std::vector<std::string>& command);

}  // namespace tracecup::cli

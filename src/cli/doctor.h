#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

// Checks that tracing works here, and for the command unless that is empty. Returns the exit
// status: 1 if a check fails.
int doctor(const std::vector<std::string>& command);

}  // namespace tracecup::cli

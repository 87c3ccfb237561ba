#pragma once

#include <string>

namespace tracecup::cli {

// Tables of time by kernel, copy and API call, then the diagnostics. Damage to the file becomes a
// diagnostic too.
std::string summarise(const std::string& tracePath);

}  // namespace tracecup::cli

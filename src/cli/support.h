#pragma once

#include <string>

namespace tracecup::cli {

// Prints the row that has this name, or else those whose names contain it in any case. Returns the
// exit status: 1 if there is none.
int printSupport(const std::string& name);

}  // namespace tracecup::cli

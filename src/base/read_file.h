#pragma once

#include <optional>
#include <string>

namespace tracecup {

// Nothing if it cannot be read. It leaves errno alone, as it runs inside the program's calls.
std::optional<std::string> readFile(const char* path);

}  // namespace tracecup

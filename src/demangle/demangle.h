#pragma once

#include <string>

namespace tracecup {

// The symbol itself if it is no C++ name. Unlike the C++ library's, this takes names of over 1,024
// characters, as CUTLASS makes them.
std::string demangleAnyLength(const std::string& symbol);

}  // namespace tracecup

// Names come from the program and may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace tracecup {

// Whether it is printable ASCII without quotes or backslashes, which JSON takes as it is.
bool isPlainAscii(std::string_view text);

// Valid UTF-8: each byte that is not part of a character becomes U+FFFD.
std::string validText(std::string_view text);

// Valid UTF-8 that cannot drive a terminal: control characters become escapes such as \x1b
// and \u202e.
std::string printable(std::string_view text);

}  // namespace tracecup

// Names come from the program and may hold any bytes. These keep them text, wherever they go.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracecup::analysis {

// Whether it is printable ASCII without quotes or backslashes, which JSON takes as it is.
bool isPlainAscii(std::string_view text);

// Valid UTF-8: each byte that is not part of a character becomes U+FFFD.
std::string validText(std::string_view text);

// Valid UTF-8 that cannot drive a terminal: control characters become escapes such as \x1b.
std::string printable(std::string_view text);

// Cuts valid UTF-8 to at most `size` bytes, between two characters, and adds "..." if it did.
std::string shortened(std::string text, size_t size);

// Quoted, and after an apostrophe if a spreadsheet would take it for a formula, number or date.
std::string csvText(std::string_view text);

// For example "1.50 ms", "64.00 KiB" and "2 copies".
std::string durationText(uint64_t nanoseconds);
std::string sizeText(uint64_t bytes);
std::string counted(uint64_t count, std::string_view one, std::string_view many);

// Adds " (3 times)" if the count is above 1.
std::string withCount(const std::string& message, uint64_t count);

}  // namespace tracecup::analysis

// Names come from the program and may hold any bytes. These keep them text, wherever they go.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracecup::analysis {

// With U+FFFD for each byte that is not UTF-8.
std::string validText(std::string_view text);

// As that, and with control characters as escapes such as \x1b, so it cannot drive a terminal.
std::string printable(std::string_view text);

// With its quotes.
void appendJsonText(std::string& out, std::string_view text);

// Quoted, and after an apostrophe if a spreadsheet would take it for a formula, number or date.
std::string csvText(std::string_view text);

// For example "1.50 ms", "64.00 KiB" and "2 copies".
std::string durationText(uint64_t nanoseconds);
std::string sizeText(uint64_t bytes);
std::string counted(uint64_t count, std::string_view one, std::string_view many);

}  // namespace tracecup::analysis

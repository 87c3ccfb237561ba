// Names and numbers, for people and spreadsheets to read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/printable.h"

namespace tracecup::analysis {

// Cuts valid UTF-8 to at most `size` bytes, between two characters, and adds "..." if it did.
std::string shortened(std::string text, size_t size);

// Quoted, and after an apostrophe if a spreadsheet would take it for a formula, number or date.
std::string csvText(std::string_view text);

// For example "1.50 ms", "64.00 KiB" and "2 copies".
std::string durationText(uint64_t nanoseconds);
// The same, for a mean.
std::string timeText(double nanoseconds);
std::string sizeText(uint64_t bytes);
std::string counted(uint64_t count, std::string_view one, std::string_view many);

// Sites start with a path. These keep only the folders that tell two files of one name apart.
std::vector<std::string_view> withoutCommonFolders(std::span<const std::string_view> sites);

// Adds " (3 times)" if the count is above 1.
std::string withCount(const std::string& message, uint64_t count);

}  // namespace tracecup::analysis

#pragma once

#include <array>
#include <charconv>

#include "analysis/json.h"

namespace tracecup::exporting {

// RapidJSON's writer, with what a file of millions of events needs.
class ChromeWriter : public analysis::AsciiJsonWriter<rapidjson::Writer> {
 public:
  using Writer::Writer;

  // Starts an object on a line of its own, so that line-based tools can work on the file.
  void startLine() {
    Prefix(rapidjson::kObjectType);
    os_->Put('\n');
    new (level_stack_.Push<Level>()) Level(false);
    WriteStartObject();
  }

  // Writes a key or string of our own, which needs no escapes. RapidJSON's String() would look at
  // each byte, and double the time of an export.
  ChromeWriter& word(std::string_view word) {
    Prefix(rapidjson::kStringType);
    char* out = os_->Push(word.size() + 2);
    out[0] = out[word.size() + 1] = '"';
    word.copy(out + 1, word.size());
    return *this;
  }

  // Writes a string that may hold any bytes.
  void text(std::string_view text) {
    if (isPlainAscii(text)) {
      word(text);
    } else {
      analysis::writeJsonText(*this, text);
    }
  }

  // With exactly three decimals. A double would lose nanoseconds in a long trace.
  void microseconds(uint64_t nanoseconds, bool isNegative = false) {
    std::array<char, 32> digits{'-'};
    char* point = std::to_chars(&digits[isNegative ? 1 : 0], &digits[24], nanoseconds / 1000).ptr;
    // The leading 1 keeps the fraction's zeros, and the point takes its place.
    const char* end = std::to_chars(point, point + 4, 1000 + nanoseconds % 1000).ptr;
    *point = '.';
    RawValue(digits.data(), end - digits.data(), rapidjson::kNumberType);
  }
};

}  // namespace tracecup::exporting

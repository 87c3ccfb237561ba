// How the tool writes JSON.
#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string_view>

#include "analysis/text.h"

namespace tracecup::analysis {

// One of RapidJSON's writers, for ASCII output: with all else escaped, no name from the program can
// drive a terminal.
template <template <typename, typename, typename, typename, unsigned> class Writer>
using AsciiJsonWriter = Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::ASCII<>,
                               rapidjson::CrtAllocator, rapidjson::kWriteDefaultFlags>;

// Writes a key or a string, which may hold any bytes.
template <typename Writer>
void writeJsonText(Writer& writer, std::string_view text) {
  const std::string valid = validText(text);
  writer.String(valid.c_str(), static_cast<rapidjson::SizeType>(valid.size()));
}

using StatsWriter = AsciiJsonWriter<rapidjson::PrettyWriter>;

inline void writeMember(StatsWriter& json, std::string_view key, std::string_view text) {
  writeJsonText(json, key);
  writeJsonText(json, text);
}

}  // namespace tracecup::analysis

// How the tool writes JSON.
#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string_view>

#include "analysis/diagnostics.h"
#include "analysis/text.h"
#include "trace/fields.h"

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

template <typename Values, typename Write>
void writeList(StatsWriter& json, std::string_view key, const Values& values, Write write) {
  writeJsonText(json, key);
  json.StartArray();
  for (const auto& each : values) write(each);
  json.EndArray();
}

template <typename Values, typename Write>
void writeObjects(StatsWriter& json, std::string_view key, const Values& values,
                  Write writeMembers) {
  writeList(json, key, values, [&](const auto& each) {
    json.StartObject();
    writeMembers(each);
    json.EndObject();
  });
}

inline void writeDiagnostics(StatsWriter& json, const std::vector<Diagnostic>& diagnostics) {
  writeObjects(json, "diagnostics", diagnostics, [&](const Diagnostic& each) {
    writeMember(json, "severity", trace::wordFor(each.level));
    writeMember(json, "id", each.id);
    writeMember(json, "message", each.message);
    json.Key("count");
    json.Uint64(each.count);
  });
}

// A whole document.
template <typename Write>
std::string jsonObject(Write writeMembers) {
  rapidjson::StringBuffer buffer;
  StatsWriter json(buffer);
  json.SetIndent(' ', 2);
  json.StartObject();
  writeMembers(json);
  json.EndObject();
  return std::string(buffer.GetString(), buffer.GetSize()) + "\n";
}

}  // namespace tracecup::analysis

// Single values of a payload, as JSON.
#pragma once

#include <rapidjson/writer.h>

#include <span>

#include "base/text/printable.h"
#include "sources/nvtx/payload/types.h"

namespace tracecup::nvtx::payload {

using Bytes = std::span<const std::byte>;
using Json = rapidjson::Writer<rapidjson::StringBuffer>;

// Of the first 8 bytes at most.
uint64_t unsignedIn(Bytes bytes);

// In valid UTF-8. It ends at the first zero.
std::string textIn(Bytes bytes, size_t unitSize);

void writeText(Json& json, const std::string& text);
void writeAddress(Json& json, uint64_t address);
void writeHexadecimal(Json& json, Bytes bytes);
// A number or an enumerator, which fills `bytes`.
void writeScalar(Json& json, const Type& type, Bytes bytes);

}  // namespace tracecup::nvtx::payload

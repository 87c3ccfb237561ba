#include "sources/nvtx/payload/values.h"

#include <utf8.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/text/format.h"

namespace tracecup::nvtx::payload {
namespace {

template <typename Number>
double numberIn(Bytes bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return static_cast<double>(number);
}

double halfOf(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t sign = bits >> 15U << 31U;
  if (magnitude >= 0x7C00) return std::bit_cast<float>(sign | 0x7F800000U | magnitude << 13U);
  // The factor makes up the difference between the two biases.
  return std::bit_cast<float>(sign | magnitude << 13U) * 0x1p112F;
}

double floatIn(const Type& type, Bytes bytes) {
  const auto bits = static_cast<uint32_t>(unsignedIn(bytes));
  if (type.kind == Type::Kind::kHalf) return halfOf(bits);
  if (type.kind == Type::Kind::kBrainFloat) return std::bit_cast<float>(bits << 16U);
  if (type.size == sizeof(float)) return numberIn<float>(bytes);
  return type.size == sizeof(double) ? numberIn<double>(bytes) : numberIn<long double>(bytes);
}

// Empty unless the value is one of them, or is made of its flags.
std::string enumeratorOf(const Type& type, uint64_t value) {
  const uint64_t mask = UINT64_MAX >> (64 - 8 * type.size);
  std::string names;
  uint64_t left = value;
  for (const Type::Enumerator& each : type.enumerators) {
    if ((each.value & mask) == value) return each.name;
    if (!each.isFlag || each.value == 0 || (left & each.value) != each.value) continue;
    names += (names.empty() ? "" : " | ") + each.name;
    left &= ~each.value;
  }
  return left == 0 ? names : "";
}

}  // namespace

uint64_t unsignedIn(Bytes bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t value = 0;
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof value),
              reinterpret_cast<std::byte*>(&value));
  return value;
}

std::string textIn(Bytes bytes, size_t unitSize) try {
  std::u32string units;
  for (; bytes.size() >= unitSize; bytes = bytes.subspan(unitSize)) {
    const auto unit = static_cast<char32_t>(unsignedIn(bytes.first(unitSize)));
    if (unit == 0) break;
    units += unit;
  }
  if (unitSize == 1) return validText(std::string(units.begin(), units.end()));
  std::string text;
  if (unitSize == 2) utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  if (unitSize == 4) utf8::utf32to8(units.begin(), units.end(), std::back_inserter(text));
  return text;
} catch (const utf8::exception&) {
  return "\uFFFD";
}

void writeText(Json& json, const std::string& text) {
  json.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

void writeAddress(Json& json, uint64_t address) { writeText(json, formatted("{:#x}", address)); }

void writeHexadecimal(Json& json, Bytes bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += formatted("{:02x}", std::to_integer<unsigned>(byte));
  writeText(json, text);
}

void writeScalar(Json& json, const Type& type, Bytes bytes) {
  using enum Type::Kind;
  const uint64_t value = unsignedIn(bytes);
  if (type.kind == kAddress) return writeAddress(json, value);
  if (type.kind == kSigned) {
    const size_t unused = 64 - 8 * type.size;
    json.Int64(static_cast<int64_t>(value << unused) >> unused);
  } else if (type.kind == kFloat || type.kind == kHalf || type.kind == kBrainFloat) {
    // JSON has no number for these.
    const double number = floatIn(type, bytes);
    if (!std::isfinite(number)) return writeText(json, formatted("{}", number));
    json.Double(number);
  } else if (const std::string name = type.kind == kEnum ? enumeratorOf(type, value) : "";
             !name.empty()) {
    writeText(json, validText(name));
  } else {
    json.Uint64(value);
  }
}

}  // namespace tracecup::nvtx::payload

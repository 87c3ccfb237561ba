#include "trace/fields.h"

#include <charconv>

namespace tracecup::trace {
namespace {

bool readField(std::string_view text, std::string_view& field) {
  field = text;
  return true;
}

template <typename Enum>
bool readField(std::string_view text, std::optional<Enum>& field) {
  field = valueOfWord<Enum>(text);
  if (field) return true;
  if constexpr (requires { Enum::kUnknown; }) field = Enum::kUnknown;
  return false;
}

bool readField(std::string_view text, std::optional<Dimensions>& field) {
  field = parseDimensions(text);
  return field.has_value();
}

template <typename T>
bool readPayloadAs(std::string_view text, std::optional<Payload>& field) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return false;
  field = value;
  return true;
}

bool readField(std::string_view text, std::optional<Payload>& field) {
  return readPayloadAs<uint64_t>(text, field) || readPayloadAs<int64_t>(text, field) ||
         readPayloadAs<double>(text, field);
}

}  // namespace

std::optional<Dimensions> parseDimensions(std::string_view text) {
  Dimensions read;
  const char* next = text.begin();
  for (int32_t* each : {&read.x, &read.y, &read.z}) {
    if (each != &read.x) {
      if (next == text.end() || *next != 'x') return std::nullopt;
      ++next;
    }
    const auto [end, error] = std::from_chars(next, text.end(), *each);
    if (error != std::errc()) return std::nullopt;
    next = end;
  }
  return next == text.end() ? std::optional(read) : std::nullopt;
}

std::string_view storedText(const Dimensions& dimensions, TextBuffer& buffer) {
  constexpr size_t kLongestNumber = 11;
  char* end = buffer.data();
  for (const int32_t each : {dimensions.x, dimensions.y, dimensions.z}) {
    end = std::to_chars(end, end + kLongestNumber, each).ptr;
    *end++ = 'x';
  }
  return {buffer.data(), end - 1};
}

std::string_view storedText(const Payload& payload, TextBuffer& buffer) {
  char* end = std::visit(
      [&](auto value) { return std::to_chars(buffer.begin(), buffer.end(), value).ptr; }, payload);
  const std::string_view digits(buffer.data(), end);
  if (std::holds_alternative<double>(payload) &&
      digits.find_first_not_of("-0123456789") == digits.npos) {
    end = std::copy_n(".0", 2, end);
  }
  return {buffer.data(), end};
}

bool setFromStoredText(Event& event, Field field, std::string_view text) {
  bool isUnderstood = false;
  forEachField(event, [&](Field each, auto& member) {
    if (each == field) isUnderstood = readField(text, member);
  });
  return isUnderstood;
}

}  // namespace tracecup::trace

#include "analysis/text.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

struct Character {
  char32_t point;
  std::string_view bytes;
};

Character takeCharacter(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  char32_t point = size == 1 ? lead : lead & (0x7FU >> size);
  bool isValid = size == 1 || (lead >= 0xC0 && lead < 0xF8 && size <= text.size());
  for (size_t at = 1; isValid && at < size; ++at) {
    isValid = (static_cast<uint8_t>(text[at]) & 0xC0U) == 0x80;
    point = point << 6U | (static_cast<uint8_t>(text[at]) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  isValid &= point >= kLeast[size] && point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF);
  const Character character{isValid ? point : U'\uFFFD',
                            isValid ? text.substr(0, size) : kReplacement};
  text.remove_prefix(isValid ? size : 1);
  return character;
}

bool isControl(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }

// Copies plain ASCII, which is nearly all there is, and hands over every other character.
template <typename Append>
void appendEach(std::string& out, std::string_view text, Append append) {
  static constexpr auto kIsSpecial = [] {
    std::array<bool, 256> table{};
    for (size_t c = 0; c < table.size(); ++c)
      table[c] = c < 0x20 || c >= 0x7F || c == '"' || c == '\\';
    return table;
  }();
  const auto isSpecial = [](unsigned char c) { return kIsSpecial[c]; };
  while (!text.empty()) {
    const auto plain =
        static_cast<size_t>(std::find_if(text.begin(), text.end(), isSpecial) - text.begin());
    out.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (!text.empty()) append(takeCharacter(text));
  }
}

bool looksLikeValue(std::string text) {
  if (text.empty()) return false;
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (text[0] != '_' && (text[0] < 'a' || text[0] > 'z')) return true;
  if (text == "true" || text == "false") return true;
  // A month and a number, such as "sept2" or "May 5".
  const size_t letters = std::min(text.find_first_of("0123456789 -/.,"), text.size());
  constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  return letters >= 3 && letters < text.size() &&
         std::any_of(kMonths.begin(), kMonths.end(), [&](std::string_view month) {
           return month.starts_with(std::string_view(text).substr(0, letters));
         });
}

template <size_t Size>
std::string scaled(double value, double step, const std::array<const char*, Size>& units) {
  size_t unit = 0;
  for (; unit + 1 < Size && value >= step; ++unit) value /= step;
  return formatted("{:.{}f} {}", value, unit == 0 ? 0 : 2, units[unit]);
}

}  // namespace

std::string validText(std::string_view text) {
  std::string out;
  appendEach(out, text, [&](Character each) { out += each.bytes; });
  return out;
}

std::string printable(std::string_view text) {
  std::string out;
  appendEach(out, text, [&](Character each) {
    out += isControl(each.point) ? formatted("\\x{:02x}", uint32_t{each.point}) : each.bytes;
  });
  return out;
}

void appendJsonText(std::string& out, std::string_view text) {
  out += '"';
  appendEach(out, text, [&](Character each) {
    if (each.point == '"' || each.point == '\\') out += '\\';
    out += isControl(each.point) ? formatted("\\u{:04x}", uint32_t{each.point}) : each.bytes;
  });
  out += '"';
}

std::string csvText(std::string_view text) {
  const std::string shown = printable(text);
  std::string out = looksLikeValue(shown) ? "\"'" : "\"";
  for (const char each : shown) out.append(each == '"' ? 2 : 1, each);
  return out + '"';
}

std::string durationText(uint64_t nanoseconds) {
  return scaled(static_cast<double>(nanoseconds), 1000, std::array{"ns", "us", "ms", "s"});
}

std::string sizeText(uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  return formatted("{} {}", count, count == 1 ? one : many);
}

}  // namespace tracecup::analysis

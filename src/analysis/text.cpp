#include "analysis/text.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstring>

#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

bool isControl(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }

// Whether a spreadsheet would read it as a formula, number, truth value or date.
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

bool isPlainAscii(std::string_view text) {
  const auto isPlain = [](auto bytes) {
    return (bytes >= ' ') & (bytes <= '~') & (bytes != '"') & (bytes != '\\');
  };
  // Sixteen bytes at a time, since an export checks every kernel's name.
  using Block = uint8_t __attribute__((vector_size(16)));
  for (; text.size() >= sizeof(Block); text.remove_prefix(sizeof(Block))) {
    Block block;
    std::memcpy(&block, text.data(), sizeof block);
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(isPlain(block));
    if ((halves[0] & halves[1]) != UINT64_MAX) return false;
  }
  return std::all_of(text.begin(), text.end(), isPlain);
}

std::string validText(std::string_view text) {
  if (isPlainAscii(text)) return std::string(text);
  std::string valid;
  for (;;) {
    const char* invalid = utf8::find_invalid(text.begin(), text.end());
    valid.append(text.begin(), invalid);
    if (invalid == text.end()) return valid;
    valid += "\uFFFD";
    text = {invalid + 1, text.end()};
  }
}

std::string printable(std::string_view text) {
  const std::string valid = validText(text);
  std::string out;
  for (auto next = valid.begin(); next != valid.end();) {
    const auto start = next;
    const uint32_t point = utf8::unchecked::next(next);
    if (isControl(point)) {
      out += formatted("\\x{:02x}", point);
    } else {
      out.append(start, next);
    }
  }
  return out;
}

std::string shortened(std::string text, size_t size) {
  if (text.size() <= size) return text;
  const auto cut = utf8::find_invalid(text.begin(), text.begin() + static_cast<ptrdiff_t>(size));
  return text.replace(cut, text.end(), "...");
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

std::string withCount(const std::string& message, uint64_t count) {
  return count > 1 ? formatted("{} ({} times)", message, count) : message;
}

}  // namespace tracecup::analysis

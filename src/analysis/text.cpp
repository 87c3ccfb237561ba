#include "analysis/text.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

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

std::string timeText(double nanoseconds) {
  return durationText(std::llround(std::max(nanoseconds, 0.0)));
}

std::string sizeText(uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  return formatted("{} {}", count, count == 1 ? one : many);
}

std::vector<std::string_view> withoutCommonFolders(std::span<const std::string_view> sites) {
  const auto pathOf = [](std::string_view site) {
    const std::string_view place = site.substr(0, std::min(site.find(" in "), site.find(": ")));
    return place.substr(0, place.rfind(':'));
  };
  std::vector<std::string_view> shown;
  for (const std::string_view site : sites) {
    const std::string_view path = pathOf(site);
    size_t slash = path.rfind('/');
    for (const std::string_view other : sites) {
      while (slash != std::string_view::npos && pathOf(other) != path &&
             pathOf(other).ends_with(path.substr(slash)))
        slash = slash == 0 ? std::string_view::npos : path.rfind('/', slash - 1);
    }
    shown.push_back(site.substr(slash + 1));
  }
  return shown;
}

std::string withCount(const std::string& message, uint64_t count) {
  return count > 1 ? formatted("{} ({} times)", message, count) : message;
}

}  // namespace tracecup::analysis

#include "base/text/printable.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/text/format.h"

namespace tracecup {
namespace {

bool isControl(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }

// Unicode's bidirectional controls, and its separators of lines and paragraphs.
bool rearrangesText(char32_t point) {
  return point == 0x061C || point == 0x200E || point == 0x200F ||
         (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x206F);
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
    } else if (rearrangesText(point)) {
      out += formatted("\\u{:04x}", point);
    } else {
      out.append(start, next);
    }
  }
  return out;
}

}  // namespace tracecup

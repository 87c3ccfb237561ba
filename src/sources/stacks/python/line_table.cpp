#include "sources/stacks/python/line_table.h"

namespace tracecup::stacks::python {
namespace {

// Pairs of a length in bytes and a change of line.
std::optional<int64_t> lineInPairs(std::string_view table, int64_t line, uint64_t offset) {
  constexpr int8_t kNoLine = -128;
  uint64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<int8_t>(table[1]);
    if (change != kNoLine) line += change;
    end += static_cast<uint8_t>(table[0]);
    if (offset < end) return change != kNoLine ? std::optional(line) : std::nullopt;
  }
  return std::nullopt;
}

// Six bits in each byte, and the sign in the lowest.
int64_t signedNumberAt(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t at = 0; at < bytes.size() && at < 6; ++at) {
    const auto byte = static_cast<uint8_t>(bytes[at]);
    number |= uint64_t{byte & 63U} << (6 * at);
    if ((byte & 64U) == 0) break;
  }
  const auto size = static_cast<int64_t>(number >> 1U);
  return (number & 1U) != 0 ? -size : size;
}

// Only an entry's first byte has the top bit. It holds the entry's form and its length in
// instructions.
std::optional<int64_t> lineInLocations(std::string_view table, int64_t line, uint64_t offset) {
  enum Form : uint8_t { kSameLine = 10, kNoColumns = 13, kNoLine = 15 };
  uint64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto byte = static_cast<uint8_t>(table[at]);
    if ((byte & 128U) == 0) continue;
    const unsigned form = byte >> 3U & 15U;
    if (form >= kSameLine && form != kNoLine)
      line += form < kNoColumns ? form - kSameLine : signedNumberAt(table.substr(at + 1));
    end += uint64_t{2} * ((byte & 7U) + 1);
    if (offset < end) return form != kNoLine ? std::optional(line) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> lineAt(int minorVersion, std::string_view table, int64_t firstLine,
                              uint64_t offset) {
  return (minorVersion >= 11 ? lineInLocations : lineInPairs)(table, firstLine, offset);
}

}  // namespace tracecup::stacks::python

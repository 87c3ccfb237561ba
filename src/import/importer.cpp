#include "import/importer.h"

#include <array>
#include <filesystem>
#include <fstream>

#include "base/text/format.h"

namespace tracecup::importing {
namespace {

// A trace of ours begins with a newline too, but no bracket follows.
bool beginsLikeJson(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || (text[first] != '{' && text[first] != '[')) return false;
  const size_t second = text.find_first_not_of(" \t\r\n", first + 1);
  return second == std::string_view::npos ||
         std::string_view("\"{}]").find(text[second]) != std::string_view::npos;
}

}  // namespace

Importer importerFor(const std::string& path) {
  std::error_code isUnknown;
  if (!std::filesystem::is_regular_file(path, isUnknown)) return nullptr;
  std::array<char, 64> bytes{};
  std::ifstream file(path, std::ios::binary);
  const std::string_view head(bytes.data(), file.read(bytes.data(), bytes.size()).gcount());
  if (head.starts_with("SQLite format 3")) return readNsysSqlite;
  if (head.starts_with("\x1f\x8b") || beginsLikeJson(head)) return readPytorchJson;
  constexpr auto kMistakes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"NVIDIA Tegra Profiler", "a report of nsys; convert it with nsys export -t sqlite"},
      {"\xff\xfe", "text in UTF-16; save it as UTF-8"},
      {"\xfe\xff", "text in UTF-16; save it as UTF-8"},
      {"PK\x03\x04", "a zip archive; unpack it"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it"},
      {"\xfd\x37zXZ", "compressed with xz; unpack it"},
      {"BZh", "compressed with bzip2; unpack it"},
      {"version https://git-lfs", "a pointer of Git LFS; run git lfs pull"},
  });
  for (const auto& [beginning, what] : kMistakes) {
    if (head.starts_with(beginning)) throw trace::ReadError(formatted("{} is {}", path, what));
  }
  return nullptr;
}

}  // namespace tracecup::importing

#include "trace/source_lines.h"

#include <sys/stat.h>

#include <fstream>
#include <limits>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

uint64_t changeTimeOf(const struct stat& status) {
  return static_cast<uint64_t>(status.st_mtim.tv_sec) * kSecond + status.st_mtim.tv_nsec;
}

std::string readLine(const std::string& path, uint64_t line, uint64_t unchangedSince) {
  constexpr off_t kLargestSource = 16 << 20;
  constexpr size_t kLongestCode = 200;
  struct stat status {};
  // A relative path may be from another folder than the present one.
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargestSource || changeTimeOf(status) > unchangedSince)
    return "";
  std::ifstream file(path);
  for (; line > 1 && file; --line) file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  std::string text;
  std::getline(file, text);
  text.erase(0, text.find_first_not_of(" \t"));
  text.resize(std::min(text.find_last_not_of(" \t\r") + 1, kLongestCode));
  return text;
}

}  // namespace

const std::string& SourceLines::lineOf(const std::string& path, uint64_t line) {
  const auto [entry, isNew] = known_.try_emplace({path, line});
  if (isNew) entry->second = readLine(path, line, unchangedSince_);
  return entry->second;
}

std::string versionOfModule(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return std::to_string(status.st_size) + " " + std::to_string(changeTimeOf(status));
}

}  // namespace tracecup::trace

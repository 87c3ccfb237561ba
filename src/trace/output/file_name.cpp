#include "trace/output/file_name.h"

#include <linux/limits.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "trace/process.h"

namespace tracecup::trace {
namespace {

// Takes what follows "%q", and returns how much of that it used.
size_t expandVariable(std::string_view rest, FileName& name) {
  const size_t close = rest.find('}');
  if (!rest.starts_with('{') || close == rest.npos || close == 1) {
    throw std::runtime_error("%q in a file's name needs a variable in braces, as in %q{RANK}");
  }
  const std::string variable(rest.substr(1, close - 1));
  const char* value = secure_getenv(variable.c_str());
  if (value == nullptr) name.unsetVariables.push_back(variable);
  name.path += value != nullptr ? value : "unset";
  name.variesByRank |= variable.ends_with("RANK") || variable.ends_with("PROCID");
  return close + 1;
}

}  // namespace

FileName expandPattern(std::string_view pattern) {
  FileName name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char code = pattern[at] == '%' && at + 1 < pattern.size() ? pattern[++at] : '\0';
    switch (code) {
      case '\0':
      case '%':
        name.path += pattern[at];
        break;
      case 'p':
        name.path += std::to_string(getpid());
        name.hasPid = name.variesByRank = true;
        break;
      case 'h':
        name.path += hostName();
        break;
      case 'r':
        name.path += std::to_string(rankInEnvironment().value_or(Rank()).index);
        name.variesByRank = true;
        break;
      case 'q':
        at += expandVariable(pattern.substr(at + 1), name);
        break;
      default:
        name.path += pattern.substr(at - 1, 2);
    }
  }
  return name;
}

std::string withNumber(std::string_view pattern, int number) {
  std::string out;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view code = pattern.substr(at, pattern[at] == '%' ? 2 : 1);
    out += code == "%n" ? std::to_string(number) : std::string(code);
    at += code.size() - 1;
  }
  return out;
}

std::string asPattern(std::string_view text) {
  std::string pattern;
  for (const char each : text) pattern.append(each == '%' ? 2 : 1, each);
  return pattern;
}

std::string absolutePattern(const std::string& pattern) {
  if (expandPattern(pattern).path.starts_with('/')) return pattern;
  return std::filesystem::path(asPattern(std::filesystem::current_path().string())) / pattern;
}

std::string withSuffix(std::string path, std::string_view suffix) {
  const std::string extension = std::filesystem::path(path).extension();
  size_t at = path.size() - extension.size();
  // A name that would be too long gives up the end of its stem, between two characters.
  const size_t name = path.rfind('/') + 1;
  const auto isInCharacter = [&] { return (static_cast<uint8_t>(path[at]) & 0xC0U) == 0x80; };
  const size_t end = at;
  while (at > name &&
         (path.size() - name - (end - at) + suffix.size() > NAME_MAX || isInCharacter()))
    --at;
  return path.replace(at, end - at, suffix);
}

std::string alternativeName(const std::string& path, int attempt) {
  return attempt == 1 ? path : withSuffix(path, "." + std::to_string(attempt - 1));
}

std::string patternForRanks(const std::string& pattern) {
  return expandPattern(pattern).variesByRank ? pattern : withSuffix(pattern, ".rank%r");
}

std::string patternForRun(const std::string& pattern) {
  const std::optional<Rank> rank = rankInEnvironment();
  if (!rank) return pattern;
  // Any other number in a name may be the same for all ranks, as in gpt-2.
  const std::string suffix = ".rank" + std::to_string(rank->index);
  const bool hasSuffix =
      pattern.ends_with(suffix) || std::filesystem::path(pattern).stem().extension() == suffix;
  return hasSuffix ? pattern : patternForRanks(pattern);
}

std::string withFreeNumber(const std::string& pattern) {
  if (withNumber(pattern, 1) == pattern) return pattern;
  for (int number = 1;; ++number) {
    std::string numbered = withNumber(pattern, number);
    std::error_code isUnknown;
    if (!std::filesystem::exists(expandPattern(numbered).path, isUnknown)) return numbered;
  }
}

}  // namespace tracecup::trace

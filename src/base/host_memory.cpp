#include "base/host_memory.h"

#include <algorithm>
#include <charconv>

#include "base/read_file.h"

namespace tracecup {
namespace {

// The first number after `label` in a file. A cgroup without a limit has "max" there.
std::optional<uint64_t> readNumber(const std::string& path, std::string_view label = "") {
  const std::string text = readFile(path.c_str()).value_or("");
  const size_t found = text.find(label);
  if (found == std::string::npos) return std::nullopt;
  const size_t start = std::min(text.find_first_not_of(' ', found + label.size()), text.size());
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data() + start, text.data() + text.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

uint64_t roomInGroup(const std::string& folder, const char* limitFile, const char* usageFile) {
  const auto limit = readNumber(folder + limitFile);
  const auto usage = readNumber(folder + usageFile);
  if (!limit || !usage) return UINT64_MAX;
  const uint64_t reclaimable = readNumber(folder + "/memory.stat", "inactive_file").value_or(0);
  return *limit - std::min(*limit, *usage - std::min(*usage, reclaimable));
}

}  // namespace

uint64_t availableHostMemory() {
  uint64_t available = std::min(
      readNumber("/proc/meminfo", "MemAvailable:").value_or(0) * 1024,
      roomInGroup("/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes"));
  // In version 2, the limit may be on the process's own group or on any above it.
  const std::string groups = "\n" + readFile("/proc/self/cgroup").value_or("");
  const size_t line = groups.find("\n0::");
  std::string group = line != std::string::npos ? groups.substr(line + 4) : "/";
  group = group.substr(0, group.find('\n')) + "/";
  for (size_t end = group.find('/'); end != std::string::npos; end = group.find('/', end + 1)) {
    available = std::min(available, roomInGroup("/sys/fs/cgroup" + group.substr(0, end),
                                                "/memory.max", "/memory.current"));
  }
  return available;
}

}  // namespace tracecup

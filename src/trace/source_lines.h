#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tracecup::trace {

// The text of lines of source files.
class SourceLines {
 public:
  // A file that has changed since that wall-clock time may not be the one that ran.
  explicit SourceLines(uint64_t unchangedSince) : unchangedSince_(unchangedSince) {}

  // Without its indentation. Empty if it is not known.
  const std::string& lineOf(const std::string& path, uint64_t line);

 private:
  uint64_t unchangedSince_;
  std::map<std::pair<std::string, uint64_t>, std::string> known_;
};

// Tells whether a module is still the file that it was. Empty if it is missing.
std::string versionOfModule(const std::string& path);

}  // namespace tracecup::trace

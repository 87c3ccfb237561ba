// Which file a process writes. A name may hold %p, %h, %r, %q{VARIABLE} and %%.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracecup::trace {

struct FileName {
  std::string path;
  // Each of these stands as "unset" in the path.
  std::vector<std::string> unsetVariables;
  bool hasPid = false;
  // Whether the ranks of a job get different paths.
  bool variesByRank = false;
};

// Expands it for the calling process. Throws std::runtime_error for a %q without its braces.
FileName expandPattern(std::string_view pattern);

// The pattern with that number for %n, which expandPattern leaves alone.
std::string withNumber(std::string_view pattern, int number);
// With the first number for which there is no file.
std::string withFreeNumber(const std::string& pattern);

// The pattern that expands to the text.
std::string asPattern(std::string_view text);

// The pattern that names the same file from any folder.
std::string absolutePattern(const std::string& pattern);

// "a/b.pftrace" with ".1" becomes "a/b.1.pftrace".
std::string withSuffix(std::string path, std::string_view suffix);
// The name to try at that attempt, from 1: the path itself, then with ".1", ".2" and so on.
std::string alternativeName(const std::string& path, int attempt);

// The pattern with ".rank%r", unless it varies by rank already.
std::string patternForRanks(const std::string& pattern);

// The pattern for the process that begins a run. A rank gets patternForRanks, unless the name has
// that rank's suffix already.
std::string patternForRun(const std::string& pattern);

}  // namespace tracecup::trace

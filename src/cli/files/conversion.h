// The commands that turn traces into something else. Each returns the exit status.
#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

struct ConvertOptions {
  std::vector<std::string> traces;
  std::string output;
  bool overwrite = false;
  // If it is empty, the output's extension decides.
  std::string format;
  // For stats. All of them if it is empty.
  std::vector<std::string> reports;
};

int printStats(const ConvertOptions& options);
int exportTraces(const ConvertOptions& options);
int mergeTraces(const ConvertOptions& options);

}  // namespace tracecup::cli

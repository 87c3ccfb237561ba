#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

// The status when tracecup itself fails, as with env and timeout.
inline constexpr int kOwnFailure = 125;

struct RunOptions {
  std::string output;
  bool overwrite = false;
  std::vector<std::string> command;
};

// Returns the program's exit status.
int run(const RunOptions& options);

}  // namespace tracecup::cli

// The commands that look into a watched program. Each returns its exit status.
#pragma once

#include <cstdint>
#include <string>

namespace tracecup::cli {

struct InspectOptions {
  uint32_t pid = 0;
  std::string output;
  bool overwrite = false;
  // Of a capture, in seconds.
  double duration = 0;
};

int listWatched();
int takeSnapshot(const InspectOptions& options);
int takeCapture(const InspectOptions& options);

}  // namespace tracecup::cli

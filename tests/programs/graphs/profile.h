// A CUPTI client that keeps what tells a graph's nodes apart.
#pragma once

#include <cupti.h>
#include <tracecup/tracecup.h>

#include <string>
#include <vector>

namespace tracecup::graphs {

struct Record {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_INVALID;
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t correlationId = 0;
  uint64_t nodeId = 0;
  // What a copy or memset moves, or a kernel's dynamic shared memory.
  uint64_t bytes = 0;
  uint32_t blocks = 0;
  // It stands for a graph that is timed as a whole.
  bool isWhole = false;
  // Zero from a library that states none.
  TracecupErrorBound bound{};
};

// Loads the library, and reports which it is. The other functions need that.
void loadProfiler(const std::string& path);

// Of kernels, copies and memsets.
void startProfile();
void stopProfile();

// Waits for the GPU, and gives what has come since the last time.
std::vector<Record> takeRecords();
// The diagnostics that have arisen since the last time, also if not for the first time.
std::vector<std::string> takeDiagnostics();

}  // namespace tracecup::graphs

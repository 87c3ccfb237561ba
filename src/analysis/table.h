#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace tracecup::analysis {

struct Accuracy {
  // How many records are marked with a doubt.
  uint64_t estimates = 0;
  uint64_t largestBound = 0;
};

// Times are in nanoseconds. Events without times count only in `count`, `untimed` and `bytes`.
struct Row {
  std::string name;
  uint64_t count = 0;
  uint64_t untimed = 0;
  uint64_t total = 0;
  double percent = 0;
  uint64_t mean = 0;
  uint64_t median = 0;
  uint64_t least = 0;
  uint64_t most = 0;
  uint64_t deviation = 0;
  uint64_t bytes = 0;
  // A kernel's grid and block, or what a site does.
  std::string shape;
  // If any of the records has an error bound.
  std::optional<Accuracy> accuracy;
  // Then the median, the extremes and the deviation are not known.
  bool hasOnlyTotal = false;
  bool isOfLibrary = false;
  // Of a library's call, whose `total` is the time of its work on the GPU.
  std::optional<uint64_t> hostTime;
  std::vector<Row> work;
};

enum class Report : uint8_t {
  kKernels,
  kCopies,
  kApi,
  kNvtx,
  kGpu,
  kLibraries,
  kSites,
  kApiSites,
  kIdle,
  kOsrt,
  kMemory,
  kStacks,
  kNvtxGpu,
};

struct Heading {
  std::string_view id;
  std::string_view title;
  // Of the column before the name.
  std::string_view detail;
};

// In the order of Report.
inline constexpr auto kHeadings = std::to_array<Heading>({
    {"kernels", "Kernels", "Grid / block"},
    {"copies", "Copies and memsets", "Size"},
    {"api", "API calls", ""},
    {"nvtx", "NVTX ranges", ""},
    {"gpu", "GPU busy and idle", ""},
    {"libraries", "GPU time by library call", "On the host"},
    {"sites", "GPU time by call site", "Work"},
    {"api-sites", "API time by call site", "Call"},
    {"idle", "The host while the GPU was idle", ""},
    {"osrt", "Blocking calls of the C library", ""},
    {"memory", "Allocations by call site", "Size"},
    {"stacks", "GPU time by call stack", ""},
    {"nvtx-gpu", "GPU time by NVTX range", ""},
});

struct Table {
  const Heading& heading() const { return kHeadings.at(static_cast<size_t>(report)); }

  Report report;
  std::vector<Row> rows;
  // Such as "rank 3", if it is not of all processes.
  std::string owner;
};

// Sets each row's share of the whole.
void setPercents(std::vector<Row>& rows);
// Does that too. The largest come first.
std::vector<Row> ranked(std::vector<Row> rows);

}  // namespace tracecup::analysis

// What one pass over a process leaves: small, whatever the trace's size, and all that explain, diff
// and report need. Times are nanoseconds in a step, unless they say otherwise.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/diagnostics.h"
#include "trace/process.h"

namespace tracecup::analysis {

// Each moment of a step is in exactly one. Where work overlaps, the earlier of the first three
// counts.
enum class Part : uint8_t {
  kCompute,
  kCommunication,
  kCopies,
  // The rest is idle time, by its cause.
  kLaunchBound,
  kSynchronisation,
  kHost,
  kAllocation,
  kOtherStream,
  kBetweenKernels,
};

struct PartName {
  std::string_view id;
  std::string_view title;
};
inline constexpr auto kPartNames = std::to_array<PartName>({
    {"compute", "compute"},
    {"communication", "exposed communication"},
    {"copies", "exposed copies and memsets"},
    {"launch_bound", "idle: launch-bound"},
    {"synchronisation", "idle: waiting on a synchronise"},
    {"host", "idle: the host is busy or blocked"},
    {"allocation", "idle: allocation"},
    {"other_stream", "idle: waiting for another stream or process"},
    {"between_kernels", "idle: between queued kernels"},
});
inline constexpr size_t kPartCount = kPartNames.size();

inline bool isIdle(Part part) { return part >= Part::kLaunchBound; }

// Follows the site of the next call, for a pause that no sample has seen.
inline constexpr std::string_view kJustBefore = " (just before it)";

// A time that each step has.
struct Figure {
  // A kernel or a site. Empty if it is not known, and for a whole step or part.
  std::string name;
  Part part = Part::kCompute;
  // Of the operations or gaps that it is the sum of.
  double count = 0;
  double mean = 0;
  double errorOfMean = 0;
  double median = 0;
  // From the first quartile to the third.
  double spread = 0;

  void add(const Figure& other, double share = 1) {
    for (auto member :
         {&Figure::count, &Figure::mean, &Figure::errorOfMean, &Figure::median, &Figure::spread})
      this->*member += other.*member * share;
  }
};

enum class Problem : uint8_t {
  kLaunches,
  kSynchronisation,
  kPageableCopy,
  kSynchronousCopy,
  kSynchronousMemset,
  kAllocation,
  kHostWork,
  kExposedCopy,
  kExposedCommunication,
  // Only ranks together show it.
  kStraggler,
};

// How much shorter a step would be without a problem.
struct Saving {
  Problem problem = Problem::kLaunches;
  // The one that costs most comes first.
  std::vector<std::string> sites;
  double time = 0;
  // Of the calls, or of the work that nothing overlaps.
  double cost = 0;
  double count = 0;
  double bytes = 0;
  // The call of the C library that most of the cost was spent in.
  std::string blockedIn;
};

// Its times are on its host's clock.
struct Collective {
  // The same on all of its ranks.
  uint64_t key = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

// One step, and the stacks of all, for a report.
struct Detail {
  struct Slice {
    std::string lane;
    uint32_t name = 0;
    uint32_t site = 0;
    Part part = Part::kCompute;
    // From the step's start.
    uint64_t start = 0;
    uint64_t duration = 0;
  };
  struct Stack {
    // The outermost first, and the kernel last.
    std::vector<uint32_t> frames;
    double time = 0;
  };

  // What the numbers above refer to.
  std::vector<std::string> texts;
  uint64_t duration = 0;
  std::vector<Slice> slices;
  bool isCut = false;
  std::vector<Stack> stacks;
};

// Of one process's work on one GPU.
struct GpuSummary {
  trace::Process process;
  uint32_t device = 0;
  // 0 if nothing repeats. All that was recorded then counts as one step.
  uint64_t steps = 0;
  uint64_t warmUpSteps = 0;
  // Other work follows the loop, and may be what the user wants to know about.
  bool hasMuchAfter = false;
  // The program's own ranges say what a step is.
  bool hasMarkedSteps = false;
  Figure step;
  std::array<Figure, kPartCount> parts;
  // Exposed or not.
  double communication = 0;
  // The sum of the collectives' times, which may overlap each other.
  double inCollectives = 0;
  // What sends and receives take far beyond their usual time.
  double waitInSends = 0;
  // The totals from the first work to the last, warm-up included.
  std::array<uint64_t, kPartCount> wholeParts{};
  uint64_t wholeCommunication = 0;

  std::vector<Figure> kernels;
  // GPU time and idle time, by part.
  std::vector<Figure> sites;
  std::vector<Saving> savings;
  // Those of the steps that have the lowest keys, so that all ranks keep the same ones.
  std::vector<Collective> collectives;
  Detail detail;
};

struct Summary {
  std::vector<GpuSummary> gpus;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace tracecup::analysis

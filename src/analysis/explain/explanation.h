#pragma once

#include "analysis/explain/ranks.h"

namespace tracecup::analysis {

struct Finding {
  Problem problem;
  std::string title;
  // In a step.
  double saving = 0;
  // Empty if it is not known.
  std::string site;
  std::string evidence;
  // For a straggler, which of the GPUs it is.
  std::optional<size_t> gpu;
  // Of those that would save the same, the one that takes longer comes first.
  double cost = 0;
};

// Where a step's time goes, over all GPUs, and what could be saved.
struct Explanation {
  // Such as "rank 3" or "python 4711, GPU 1".
  std::string labelOf(size_t gpu) const;
  // Sets the counts of steps and the means, from those of the GPUs.
  void average();

  // By rank. Those that do next to nothing beside the others, as a launcher may, are left out.
  std::vector<GpuSummary> gpus;
  std::vector<RankTimes> ranks;
  std::vector<Diagnostic> diagnostics;

  // Of the GPU that has the fewest. 0 if nothing repeats.
  uint64_t steps = 0;
  uint64_t warmUpSteps = 0;
  // Means over the GPUs.
  double step = 0;
  std::array<double, kPartCount> parts{};
  double communication = 0;
  std::optional<double> waiting;
  // The largest saving first.
  std::vector<Finding> findings;
};

}  // namespace tracecup::analysis

// Compares ranks by the collectives that they take part in together.
#pragma once

#include <optional>

#include "analysis/steps/summary.h"

namespace tracecup::analysis {

struct RankTimes {
  // How far its host's clock is ahead of the first host's.
  int64_t clockOffset = 0;
  // Of its time in collectives in a step, the part before the last rank had arrived. The rest is
  // the transfer. Nothing if it shares none with another.
  std::optional<double> waiting;
};

// One for each GPU.
std::vector<RankTimes> compareRanks(const std::vector<GpuSummary>& gpus);

}  // namespace tracecup::analysis

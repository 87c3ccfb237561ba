// A trace may hold several jobs, or parts of one that each run a loop of their own.
#pragma once

#include <map>

#include "analysis/steps/summary.h"

namespace tracecup::analysis {

// Whether it may depend on other GPUs by anything but collectives.
bool hasOtherTies(const GpuSummary& gpu);

// Those that communicate with each other, directly or not, by the place of one of them.
std::map<size_t, std::vector<GpuSummary*>> groupsAmong(const std::vector<GpuSummary*>& gpus);

}  // namespace tracecup::analysis

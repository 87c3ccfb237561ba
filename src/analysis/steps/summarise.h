#pragma once

#include "analysis/steps/summary.h"
#include "analysis/timeline/timelines.h"

namespace tracecup::analysis {

// A saving below this share of a step is not worth a finding.
inline constexpr double kLeastSaving = 0.02;
// How often each span is gone through, for a process of one GPU.
inline constexpr int kScansInSummary = 4;

// One for each GPU that each process has used. `wantsDetail`, if given, says which get that.
std::vector<GpuSummary> summarise(Timelines& timelines,
                                  const std::function<bool(const trace::Process&)>& wantsDetail);

}  // namespace tracecup::analysis

// Explanations and comparisons, as text and as JSON.
#pragma once

#include "analysis/explain/comparison.h"

namespace tracecup::analysis {

std::string explanationAsText(const Explanation& all);
// The step and its first three findings. Empty if nothing repeats.
std::string explanationInBrief(const Explanation& all);
std::string comparisonAsText(const Comparison& comparison);

// For a report it adds the tables, and the detail of the GPUs that have it.
std::string explanationAsJson(const Explanation& all, bool isForReport);
std::string comparisonAsJson(const Comparison& comparison);

}  // namespace tracecup::analysis

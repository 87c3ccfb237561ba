// Summaries as bytes, to pass between processes of one version. They can be joined end to end.
#pragma once

#include <istream>

#include "analysis/steps/summary.h"

namespace tracecup::analysis {

inline constexpr std::string_view kSummaryMagic = "tracecup summary ";

std::string storedSummary(const Summary& summary);
// Reads one. Throws std::runtime_error.
Summary loadSummary(std::istream& input);

}  // namespace tracecup::analysis

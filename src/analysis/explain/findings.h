#pragma once

#include "analysis/explain/explanation.h"

namespace tracecup::analysis {

// From all of the explanation's other members.
std::vector<Finding> findingsOf(const Explanation& all);

}  // namespace tracecup::analysis

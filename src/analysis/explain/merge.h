#pragma once

#include "analysis/explain/explanation.h"

namespace tracecup::analysis {

// Takes the GPUs in any order. A process that is there twice counts once.
Explanation mergeSummary(Summary summary);

}  // namespace tracecup::analysis

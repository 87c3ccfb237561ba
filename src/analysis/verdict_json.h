#pragma once

#include "analysis/json.h"
#include "analysis/verdict.h"

namespace tracecup::analysis {

// As the member "verdict" of the object that is open.
void writeVerdict(StatsWriter& json, const Verdict& verdict);

}  // namespace tracecup::analysis

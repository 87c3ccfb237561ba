// Which processes of a run were in trouble, and which others ran with them.
#pragma once

#include <set>

#include "analysis/last_state.h"

namespace tracecup::analysis {

bool hasFault(const LastState& state);
bool isTroubled(const LastState& state);
bool hasUsedGpu(const LastState& state);

// The ids of the ranks' processes in the stage or try that was last in trouble.
std::set<uint32_t> lastTroubledTry(const std::vector<LastState>& states);

}  // namespace tracecup::analysis

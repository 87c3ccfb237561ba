// Which processes of a run were in trouble, and which others ran with them.
#pragma once

#include "analysis/last_state.h"

namespace tracecup::analysis {

bool hasFault(const LastState& state);
bool isTroubled(const LastState& state);

// The stage of a job, or the try between two restarts, that was last in trouble.
struct TroubledTry {
  static TroubledTry of(const std::vector<LastState>& states);

  bool byCollectives = false;
  // Each rank's process in it, where that can be told.
  std::map<uint32_t, const LastState*> byRank;
};

}  // namespace tracecup::analysis

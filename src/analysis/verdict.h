// What the GPUs were doing at a hang, a fault or a sudden end, and which rank is behind.
#pragma once

#include "analysis/last_state.h"

namespace tracecup::analysis {

struct Verdict {
  struct Ranks {
    // Otherwise they are compared by the operations that they have finished.
    bool byCollectives = false;
    uint64_t least = 0;
    uint64_t most = 0;
    // Those with the least, unless all have as many.
    std::vector<uint32_t> behind;
    size_t present = 0;
    // In the job.
    uint32_t count = 0;
  };

  // Nothing if the run was healthy.
  static std::optional<Verdict> of(std::vector<LastState> states);

  // With `brief`, only the first processes and streams, and the start of each name.
  std::string text(bool brief) const;

  // The first fault's, if there was one.
  std::string error;
  // Those with unfinished work, and those of the ranks that are behind. Faults come first.
  std::vector<LastState> processes;
  std::optional<Ranks> ranks;
};

}  // namespace tracecup::analysis

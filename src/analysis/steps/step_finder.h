// Finds the loop in a GPU's work, from an operation that comes once in each turn.
#pragma once

#include "analysis/timeline/timelines.h"

namespace tracecup::analysis {

struct Steps {
  uint64_t count() const { return times.size() * inEach; }

  // In order. Each begins with the start of some work.
  std::vector<Interval> times;
  // How many steps each of those has, which is 1 unless there are very many.
  uint64_t inEach = 1;
  uint64_t warmUp = 0;
  bool hasMuchAfter = false;
  // They follow the program's own ranges.
  bool areMarked = false;
};

// No times if nothing repeats.
Steps findSteps(Timelines& timelines, const Timeline& timeline, uint16_t device);

}  // namespace tracecup::analysis

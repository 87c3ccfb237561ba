// Prints what the trials showed. Times are in microseconds.
#pragma once

#include "programs/differential/trial.h"

namespace tracecup::differential {

// Every operation of the latest untraced and traced runs.
void printTimeline(const Trial& trial);

// A line of JSON: what the graphs had in them, and how good their records were.
void printGraphReport(std::span<const Trial> trials);

// With the `worst` offenders of each sort, and a last line of JSON. Returns whether all is well.
bool printReport(std::span<const Trial> trials, size_t worst);

}  // namespace tracecup::differential

#pragma once

#include "cli/files/conversion.h"
#include "cli/files/selection.h"

namespace tracecup::cli {

struct StatsOptions {
  // The usual ones if it is empty.
  std::vector<std::string> reports;
  Selection selection;
  bool isByRank = false;
};

// Returns the exit status.
int printStats(const ConvertOptions& files, const StatsOptions& options);

}  // namespace tracecup::cli

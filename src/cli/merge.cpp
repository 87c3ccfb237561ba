#include "cli/merge.h"

#include <algorithm>
#include <cstdio>
#include <set>

namespace tracecup::cli {

int mergeTraces(const ConvertOptions& options) {
  std::set<uint32_t> ranks;
  uint32_t rankCount = 0;
  const int status = convert(options, ExportFormat::kPerfetto, [&](const trace::Process& process) {
    if (!process.rank) return;
    ranks.insert(process.rank->index);
    rankCount = std::max(rankCount, process.rank->count);
  });
  if (ranks.size() != rankCount) {
    uint32_t missing = 0;
    while (ranks.contains(missing)) ++missing;
    std::fprintf(stderr, "tracecup: warning: the files have %zu of %u ranks; rank %u is missing\n",
                 ranks.size(), rankCount, missing);
  }
  return status;
}

}  // namespace tracecup::cli

// Shows that a graph was traced node by node.
#pragma once

#include <string_view>
#include <vector>

#include "bench/native/client.h"

namespace tracecup::bench {

inline bool isNamed(const Work& work, std::string_view part) {
  return work.kernelName != nullptr &&
         std::string_view(work.kernelName).find(part) != std::string_view::npos;
}

// As takeWork, less the records that stand for a whole graph.
inline std::vector<Work> takeNodeRecords() {
  std::vector<Work> work = takeWork();
  std::erase_if(work, [](const Work& each) { return isNamed(each, "timed as a whole"); });
  return work;
}

inline double shareRecorded(const std::vector<Work>& records, size_t nodesRun) {
  return static_cast<double>(records.size()) / static_cast<double>(nodesRun);
}

}  // namespace tracecup::bench

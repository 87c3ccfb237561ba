#include "analysis/explain/explanation.h"

#include "base/text/format.h"

namespace tracecup::analysis {

std::string Explanation::labelOf(size_t gpu) const {
  const trace::Process& process = gpus[gpu].process;
  const auto isSameProcess = [&](size_t other) {
    return other < gpus.size() && gpus[other].process.pid == process.pid &&
           gpus[other].process.began == process.began;
  };
  const std::string name = process.rank ? formatted("rank {}", process.rank->index)
                                        : formatted("{} {}", process.name, process.pid);
  return isSameProcess(gpu - 1) || isSameProcess(gpu + 1)
             ? formatted("{}, GPU {}", name, gpus[gpu].device)
             : name;
}

}  // namespace tracecup::analysis

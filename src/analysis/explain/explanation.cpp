#include "analysis/explain/explanation.h"

#include <algorithm>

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

void Explanation::average() {
  const GpuSummary& shortest = *std::ranges::min_element(gpus, {}, &GpuSummary::steps);
  steps = shortest.steps;
  warmUpSteps = shortest.warmUpSteps;
  step = communication = 0;
  parts = {};
  waiting.reset();
  const auto count = static_cast<double>(gpus.size());
  for (size_t at = 0; at < gpus.size(); ++at) {
    const GpuSummary& gpu = gpus[at];
    step += gpu.step.mean / count;
    communication += gpu.communication / count;
    for (size_t part = 0; part < kPartCount; ++part) parts[part] += gpu.parts[part].mean / count;
    if (const auto own = ranks[at].waiting) waiting = waiting.value_or(0) + *own / count;
  }
}

}  // namespace tracecup::analysis

#include "analysis/explain/common_step.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

namespace tracecup::analysis {
namespace {

void scaleFigures(std::span<Figure> figures, double factor) {
  for (Figure& each : figures) {
    each.add(each, factor - 1);
    if (factor < 1) continue;
    // The short steps that make up a long one are unlike each other, so only their mean tells.
    each.median = each.mean;
    each.spread = 4 * each.errorOfMean;
  }
}

// Of two steps that as many have, the longer one holds whole turns of both.
void agreeAmong(std::vector<GpuSummary*>& gpus, bool areCoupled) {
  std::ranges::sort(gpus, {}, [](const GpuSummary* each) { return each->step.mean; });
  const double common = gpus[gpus.size() / 2]->step.mean;
  for (GpuSummary* gpu : gpus) {
    const auto [less, more] = std::minmax(common, gpu->step.mean);
    const double ratio = more / less;
    const bool isMultiple = std::abs(ratio / std::round(ratio) - 1) < 0.02;
    if (ratio > 1.25 && (areCoupled || isMultiple)) scaleStep(*gpu, common / gpu->step.mean);
  }
}

}  // namespace

void scaleStep(GpuSummary& gpu, double factor) {
  scaleFigures({&gpu.step, 1}, factor);
  scaleFigures(gpu.parts, factor);
  scaleFigures(gpu.kernels, factor);
  scaleFigures(gpu.sites, factor);
  for (double* each : {&gpu.communication, &gpu.inCollectives, &gpu.waitInSends}) *each *= factor;
  for (Saving& saving : gpu.savings) {
    for (double* each : {&saving.time, &saving.cost, &saving.count, &saving.bytes}) *each *= factor;
  }
  for (Detail::Stack& each : gpu.detail.stacks) each.time *= factor;
  gpu.steps = std::max<uint64_t>(std::llround(static_cast<double>(gpu.steps) / factor), 1);
  gpu.warmUpSteps = std::llround(static_cast<double>(gpu.warmUpSteps) / factor);
}

// Those that communicate keep in step. The GPUs of one process may, or may each have a loop.
void agreeOnStep(std::vector<GpuSummary>& gpus) {
  std::vector<GpuSummary*> communicating;
  std::map<std::tuple<std::string_view, uint64_t, uint64_t>, std::vector<GpuSummary*>> byProcess;
  for (GpuSummary& gpu : gpus) {
    if (gpu.steps == 0 || gpu.step.mean == 0) continue;
    const trace::Process& process = gpu.process;
    (gpu.communication > 0 ? communicating : byProcess[{process.host, process.pid, process.began}])
        .push_back(&gpu);
  }
  if (!communicating.empty()) agreeAmong(communicating, true);
  for (auto& [process, own] : byProcess) agreeAmong(own, false);
}

}  // namespace tracecup::analysis

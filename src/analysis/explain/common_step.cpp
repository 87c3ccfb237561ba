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

// Of the kernels that communicate, in a nanosecond.
double rateOf(const GpuSummary& gpu) {
  double count = 0;
  for (const Figure& each : gpu.kernels)
    count += each.part == Part::kCommunication ? each.count : 0;
  return count / gpu.step.mean;
}

// They may also each have a loop of their own.
bool isSameLoop(const GpuSummary& a, const GpuSummary& b, double ratio) {
  return std::abs(ratio / std::round(ratio) - 1) < 0.02 ||
         std::abs(rateOf(a) - rateOf(b)) < 0.15 * rateOf(a);
}

// Of two steps that as many have, the longer one holds whole turns of both.
void agreeAmong(std::vector<GpuSummary*>& gpus) {
  std::ranges::sort(gpus, {}, [](const GpuSummary* each) { return each->step.mean; });
  const GpuSummary& usual = *gpus[gpus.size() / 2];
  for (GpuSummary* gpu : gpus) {
    const double factor = usual.step.mean / gpu->step.mean;
    const double ratio = std::max(factor, 1 / factor);
    if (ratio > 1.25 && isSameLoop(usual, *gpu, ratio)) scaleStep(*gpu, factor);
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

void agreeOnStep(std::vector<GpuSummary>& gpus) {
  std::vector<GpuSummary*> communicating;
  std::map<std::tuple<std::string_view, uint64_t, uint64_t>, std::vector<GpuSummary*>> byProcess;
  for (GpuSummary& gpu : gpus) {
    if (gpu.steps == 0 || gpu.step.mean == 0) continue;
    const trace::Process& process = gpu.process;
    (gpu.communication > 0 ? communicating : byProcess[{process.host, process.pid, process.began}])
        .push_back(&gpu);
  }
  if (!communicating.empty()) agreeAmong(communicating);
  for (auto& [process, own] : byProcess) agreeAmong(own);
}

}  // namespace tracecup::analysis

#include "analysis/explain/common_step.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/explain/groups.h"
#include "analysis/quantile.h"
#include "base/text/format.h"
#include "trace/diagnostics.h"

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

// Makes its step `factor` times as long, with all that is in it.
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

// Of the kernels that communicate, in a nanosecond.
double rateOf(const GpuSummary& gpu) {
  double count = 0;
  for (const Figure& each : gpu.kernels)
    count += each.part == Part::kCommunication ? each.count : 0;
  return count / gpu.step.mean;
}

// They may also each have a loop of their own. Ranks that share all their collectives have as many
// in a second, but a pipeline's stages do not.
bool isSameLoop(const GpuSummary& a, const GpuSummary& b, double ratio) {
  return std::abs(rateOf(a) - rateOf(b)) < 0.15 * rateOf(a) ||
         ((hasOtherTies(a) || hasOtherTies(b)) && std::abs(ratio / std::round(ratio) - 1) < 0.02);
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

// How often each kernel comes in a step.
std::map<std::string_view, double> countsOf(const Explanation& run) {
  std::map<std::string_view, double> counts;
  for (const Figure& each : run.gpus[0].kernels) counts[each.name] = each.count;
  return counts;
}

// Work that comes every tenth step in only one run, or too seldom to show in the shorter, makes ten
// steps one there. Then all else is ten times as frequent. Returns that factor, or 1.
double stepsInOne(const Explanation& longer, const Explanation& shorter) {
  auto counts = countsOf(shorter);
  std::vector<double> ratios;
  for (const Figure& each : longer.gpus[0].kernels) {
    if (counts[each.name] >= 0.9) ratios.push_back(each.count / counts[each.name]);
  }
  const double factor = std::round(quantileOf(ratios, 0.5));
  const auto isFactor = [&](double each) { return std::abs(each / factor - 1) < 0.15; };
  return longer.steps != 0 && factor >= 2 && std::ranges::all_of(ratios, isFactor) ? factor : 1;
}

// A step that does nearly all of its work twice looks like two. The run then has twice as many as
// the other, and what that has once in a step comes in every second one. Returns that factor, or 1.
double partsOfStep(const Explanation& split, const Explanation& whole) {
  const auto turnsOf = [](const Explanation& run) {
    return static_cast<double>(run.steps + run.warmUpSteps + 1);
  };
  const double factor = std::round(turnsOf(split) / turnsOf(whole));
  if (factor < 2 || std::abs(turnsOf(split) / factor - turnsOf(whole)) > 1) return 1;
  auto counts = countsOf(split);
  const bool marksSteps = std::ranges::any_of(whole.gpus[0].kernels, [&](const Figure& each) {
    return std::abs(each.count - 1) < 0.01 && std::abs(counts[each.name] * factor - 1) < 0.15;
  });
  return marksSteps ? factor : 1;
}

}  // namespace

void agreeOnStep(std::vector<GpuSummary>& gpus) {
  std::vector<GpuSummary*> communicating;
  std::map<std::tuple<std::string_view, uint64_t, uint64_t>, std::vector<GpuSummary*>> byProcess;
  for (GpuSummary& gpu : gpus) {
    if (gpu.steps == 0 || gpu.step.mean == 0) continue;
    const trace::Process& process = gpu.process;
    (gpu.communication > 0 ? communicating : byProcess[{process.host, process.pid, process.began}])
        .push_back(&gpu);
  }
  for (auto& [leader, group] : groupsAmong(communicating)) agreeAmong(group);
  for (auto& [process, own] : byProcess) agreeAmong(own);
}

void matchSteps(Explanation& run, const Explanation& other) {
  if (run.gpus[0].hasMarkedSteps && other.gpus[0].hasMarkedSteps) return;
  const double parts = partsOfStep(run, other);
  const double factor = parts != 1 ? parts : 1 / stepsInOne(run, other);
  if (factor == 1) return;
  for (GpuSummary& gpu : run.gpus) scaleStep(gpu, factor);
  run.average();
  run.diagnostics.insert(
      run.diagnostics.begin(),
      {trace::DiagnosticLevel::kNote, std::string(trace::diagnostic_id::kStepsScaled),
       factor > 1 ? formatted("what repeats here comes {} times in each step of the other run, so "
                              "its times are multiplied by that",
                              factor)
                  : formatted("what repeats here is {:.0f} steps of the other run, so its times "
                              "are divided by that",
                              1 / factor),
       1});
}

}  // namespace tracecup::analysis

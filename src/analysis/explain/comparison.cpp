#include "analysis/explain/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/quantile.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "trace/diagnostics.h"

namespace tracecup::analysis {
namespace {

// A run's steps are more alike than two runs are, since each has its own clocks, addresses and
// cores. These are the shares by which runs differ.
constexpr double kNoiseOfGpu = 0.025;
constexpr double kNoiseOfHost = 0.15;
// Of a kernel's measured time, in nanoseconds.
constexpr double kNoiseOfEach = 500;
// A change that is a smaller share of a step is of no interest.
constexpr double kLeastChange = 0.0005;
constexpr double kLeastChangeOfIdle = 0.02;

// A site stays the same when its file moves, or lines are added above it.
std::string keyOfSite(const std::string& site) {
  const std::array<std::string_view, 1> sites{site};
  std::string key(withoutCommonFolders(sites)[0]);
  if (key.ends_with(kJustBefore)) key.resize(key.size() - kJustBefore.size());
  const size_t function = key.find(" in ");
  if (function == std::string::npos || key.find(": ", function) == std::string::npos) return key;
  const size_t line = key.rfind(':', function);
  return line != std::string::npos ? key.erase(line, function - line) : key;
}

void addShare(Figure& sum, const Figure& figure, double share) {
  sum.name = figure.name;
  sum.part = figure.part;
  sum.add(figure, share);
}

// Stalls that only one run has make its mean unsure, yet three of them are no chance.
double limitOfMeans(const Figure& before, const Figure& after, double noise) {
  // Nor is it chance if there is much more or less of the work.
  if (std::abs(after.count - before.count) > std::max(before.count, after.count) / 3)
    return 2 * noise;
  const auto [less, more] = std::minmax(before.errorOfMean, after.errorOfMean);
  return std::max(2 * noise, (less < more / 8 ? 1.5 : 3.5) * std::hypot(less, more));
}

double limitOfMedians(const Figure& before, const Figure& after, double noise) {
  return std::max(noise, (before.spread + after.spread) / 2);
}

// The mean shows a large change of a few steps, and the median a small one of all.
std::optional<Change> changeOf(const Figure& before, const Figure& after, double noise) {
  const std::string& name = after.name.empty() ? before.name : after.name;
  if (std::abs(after.mean - before.mean) > limitOfMeans(before, after, noise))
    return Change{name, before.mean, after.mean, before.count, after.count};
  if (std::abs(after.median - before.median) > limitOfMedians(before, after, noise))
    return Change{name, before.median, after.median, before.count, after.count};
  return std::nullopt;
}

double noiseOf(const Figure& before, const Figure& after, double step) {
  const Part part = after.mean != 0 ? after.part : before.part;
  const double time = std::min(before.mean, after.mean);
  if (isIdle(part)) return std::max(kNoiseOfHost * time, kLeastChangeOfIdle * step);
  // Copies and communication wait for the host and the network.
  const double share = part == Part::kCompute ? kNoiseOfGpu : kNoiseOfHost;
  return std::max(
      {share * time, kNoiseOfEach * std::min(before.count, after.count), kLeastChange * step});
}

// Figures of one key are added up. Those without a name are left out.
struct Label {
  std::string key;
  std::string name;
};

// Which cause a short gap has can turn on a microsecond, so idle time is compared as one.
Label labelOfPart(const Figure& figure) {
  const std::string name(
      isIdle(figure.part) ? "idle" : kPartNames.at(static_cast<size_t>(figure.part)).title);
  return {name, name};
}

Label labelOfSite(const Figure& figure) {
  if (figure.name.empty()) return {};
  return {keyOfSite(figure.name) + labelOfPart(figure).key,
          figure.name + (isIdle(figure.part) ? " (GPU idle)" : "")};
}

template <typename Figures>
std::vector<Change> changesBetween(const Explanation& before, const Explanation& after,
                                   Figures GpuSummary::*figures, Label (*labelOf)(const Figure&)) {
  std::map<std::string, std::array<Figure, 2>> pairs;
  for (const size_t side : {0, 1}) {
    const std::vector<GpuSummary>& gpus = (side == 0 ? before : after).gpus;
    for (const GpuSummary& gpu : gpus) {
      for (Figure each : gpu.*figures) {
        const Label label = labelOf(each);
        each.name = label.name;
        if (!each.name.empty())
          addShare(pairs[label.key][side], each, 1 / static_cast<double>(gpus.size()));
      }
    }
  }
  std::vector<Change> changes;
  for (const auto& [key, pair] : pairs) {
    if (auto change = changeOf(pair[0], pair[1], noiseOf(pair[0], pair[1], before.step)))
      changes.push_back(std::move(*change));
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& each) { return std::abs(each.after - each.before); });
  return changes;
}

Figure stepOf(const Explanation& run) {
  Figure step;
  for (const GpuSummary& gpu : run.gpus)
    addShare(step, gpu.step, 1 / static_cast<double>(run.gpus.size()));
  return step;
}

double noiseOfStep(const Explanation& run) {
  return kNoiseOfGpu * run.parts[0] + kNoiseOfHost * (run.step - run.parts[0]);
}

// Work that comes every tenth step in only one run, or too seldom to show in the shorter, makes ten
// steps one there. Then all else is ten times as frequent. Returns that factor, or 1.
double stepsInOne(const Explanation& longer, const Explanation& shorter) {
  std::map<std::string_view, double> counts;
  for (const Figure& each : shorter.gpus[0].kernels) counts[each.name] = each.count;
  std::vector<double> ratios;
  for (const Figure& each : longer.gpus[0].kernels) {
    if (counts[each.name] >= 0.9) ratios.push_back(each.count / counts[each.name]);
  }
  const double factor = std::round(quantileOf(ratios, 0.5));
  const auto isFactor = [&](double each) { return std::abs(each / factor - 1) < 0.15; };
  return longer.steps != 0 && factor >= 2 && std::ranges::all_of(ratios, isFactor) ? factor : 1;
}

void divideSteps(Explanation& run, double factor) {
  if (factor == 1) return;
  const auto divide = [&](std::span<Figure> figures) {
    for (Figure& each : figures) each.add(each, 1 / factor - 1);
  };
  for (GpuSummary& gpu : run.gpus) {
    for (const std::span<Figure> each : std::array<std::span<Figure>, 4>{
             std::span(&gpu.step, 1), gpu.parts, gpu.kernels, gpu.sites})
      divide(each);
  }
  run.step /= factor;
  for (double& each : run.parts) each /= factor;
  run.diagnostics.insert(
      run.diagnostics.begin(),
      {trace::DiagnosticLevel::kNote, std::string(trace::diagnostic_id::kStepsDivided),
       formatted("what repeats here is {} steps of the other run, so its times are divided by that",
                 factor),
       1});
}

}  // namespace

double Comparison::changeOfKernels() const {
  double sum = 0;
  for (const Change& each : kernels) sum += each.after - each.before;
  return sum;
}

Comparison Comparison::of(Explanation before, Explanation after) {
  if ((before.steps == 0) != (after.steps == 0)) {
    throw std::runtime_error(
        formatted("a step repeats only in the run {}, so the two cannot be compared",
                  before.steps != 0 ? "before" : "after"));
  }
  divideSteps(before, stepsInOne(before, after));
  divideSteps(after, stepsInOne(after, before));
  const std::array steps{stepOf(before), stepOf(after)};
  const double noise = std::min(noiseOfStep(before), noiseOfStep(after));
  const std::optional<Change> step = changeOf(steps[0], steps[1], noise);
  const double ofMeans = limitOfMeans(steps[0], steps[1], noise);
  const double ofMedians = limitOfMedians(steps[0], steps[1], noise);
  Comparison all{
      step.value_or(Change{"", steps[0].mean, steps[1].mean}), step.has_value(),
      std::abs(steps[1].mean - steps[0].mean) <= ofMedians ? std::min(ofMeans, ofMedians) : ofMeans,
      before.steps != 0};
  all.parts = changesBetween(before, after, &GpuSummary::parts, labelOfPart);
  all.kernels = changesBetween(before, after, &GpuSummary::kernels, [](const Figure& each) {
    return Label{each.name, each.name};
  });
  all.sites = changesBetween(before, after, &GpuSummary::sites, labelOfSite);
  // The kernels' changes may be surer than the step's own, and account for it.
  const double ofStep = all.step.after - all.step.before;
  all.hasStepChanged |= std::abs(ofStep) > noise && all.changeOfKernels() / ofStep > 0.5;
  for (const Explanation* run : {&before, &after}) {
    for (Diagnostic each : run->diagnostics) {
      each.message.insert(0, run == &before ? "before: " : "after: ");
      all.diagnostics.push_back(std::move(each));
    }
  }
  return all;
}

}  // namespace tracecup::analysis

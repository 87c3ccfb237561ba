#include "analysis/explain/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/explain/common_step.h"
#include "analysis/quantile.h"
#include "analysis/text.h"
#include "base/text/format.h"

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
// How many times its error a mean must change by.
constexpr double kSureErrors = 3.5;
// What a busy machine may take from a run, in a stall or two. In nanoseconds.
constexpr double kLongestChanceStall = 250e6;

// The GPUs of a run that are compared, by their mean.
using Gpus = std::span<const GpuSummary>;

// How much two runs of one program differ in something.
struct Noise {
  double floor = 0;
  // The number of steps in the shorter run.
  double steps = 1;
};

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

Figure stepOf(Gpus gpus) {
  Figure step;
  for (const GpuSummary& gpu : gpus) addShare(step, gpu.step, 1 / static_cast<double>(gpus.size()));
  return step;
}

double fewestSteps(Gpus before, Gpus after) {
  return static_cast<double>(std::max<uint64_t>(std::min(before[0].steps, after[0].steps), 1));
}

// Stalls that only one run has make its mean unsure, yet three of them, or a long one, are no
// chance.
double limitOfMeans(const Figure& before, const Figure& after, Noise noise) {
  // Nor is it chance if there is much more or less of the work.
  if (std::abs(after.count - before.count) > std::max(before.count, after.count) / 3)
    return 2 * noise.floor;
  const auto [less, more] = std::minmax(before.errorOfMean, after.errorOfMean);
  const double error = std::hypot(less, more);
  return std::max(2 * noise.floor, less < more / 8
                                       ? std::min(1.5 * error, kLongestChanceStall / noise.steps)
                                       : kSureErrors * error);
}

double limitOfMedians(const Figure& before, const Figure& after, Noise noise) {
  return std::max(noise.floor, (before.spread + after.spread) / 2);
}

// The mean shows a large change of a few steps, and the median a small one of all.
std::optional<Change> changeOf(const Figure& before, const Figure& after, Noise noise) {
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

Label labelOfKernel(const Figure& figure) { return {figure.name, figure.name}; }

// By key.
template <typename Figures>
std::map<std::string, Change> changesBetween(Gpus before, Gpus after, Figures GpuSummary::*figures,
                                             Label (*labelOf)(const Figure&)) {
  std::map<std::string, std::array<Figure, 2>> pairs;
  for (const size_t side : {0, 1}) {
    const Gpus gpus = side == 0 ? before : after;
    for (const GpuSummary& gpu : gpus) {
      for (Figure each : gpu.*figures) {
        const Label label = labelOf(each);
        each.name = label.name;
        if (!each.name.empty())
          addShare(pairs[label.key][side], each, 1 / static_cast<double>(gpus.size()));
      }
    }
  }
  const double step = stepOf(before).mean;
  const double steps = fewestSteps(before, after);
  std::map<std::string, Change> changes;
  for (const auto& [key, pair] : pairs) {
    if (auto change = changeOf(pair[0], pair[1], {noiseOf(pair[0], pair[1], step), steps}))
      changes.emplace(key, std::move(*change));
  }
  return changes;
}

double sizeOf(const Change& change) { return std::abs(change.after - change.before); }

// Those of one GPU take the place of the mean's where they are clearly larger.
template <typename Figures>
std::vector<Change> listChanges(const Explanation& before, const Explanation& after,
                                std::optional<size_t> gpu, Figures GpuSummary::*figures,
                                Label (*labelOf)(const Figure&)) {
  auto byKey = changesBetween(before.gpus, after.gpus, figures, labelOf);
  if (gpu) {
    for (auto& [key, own] :
         changesBetween({&before.gpus[*gpu], 1}, {&after.gpus[*gpu], 1}, figures, labelOf)) {
      own.gpu = after.labelOf(*gpu);
      if (Change& listed = byKey[key]; sizeOf(own) > 1.5 * sizeOf(listed)) listed = std::move(own);
    }
  }
  std::vector<Change> changes;
  changes.reserve(byKey.size());
  for (auto& [key, each] : byKey) changes.push_back(std::move(each));
  std::ranges::stable_sort(changes, std::greater(), sizeOf);
  return changes;
}

// Ranks wait for each other, so one alone can change the step, and the mean hides it. Returns the
// one whose own time accounts for the change, if the usual one's does not.
std::optional<size_t> gpuBehindChange(const Explanation& before, const Explanation& after) {
  const double change = after.step - before.step;
  const auto placeOf = [](const GpuSummary& gpu) {
    return std::pair(gpu.process.rank, gpu.device);
  };
  const double noise = 2 * kNoiseOfGpu * before.parts[0] +
                       kNoiseOfHost * (before.step - before.parts[0] - before.parts[1]);
  const double error =
      kSureErrors * std::hypot(stepOf(before.gpus).errorOfMean, stepOf(after.gpus).errorOfMean);
  if (before.communication == 0 || std::abs(change) <= std::max(noise, error) ||
      !std::ranges::equal(before.gpus, after.gpus, {}, placeOf, placeOf))
    return std::nullopt;
  const auto ownTime = [](const GpuSummary& gpu) { return gpu.step.mean - gpu.parts[1].mean; };
  std::vector<double> shares(before.gpus.size());
  for (size_t at = 0; at < shares.size(); ++at)
    shares[at] = (ownTime(after.gpus[at]) - ownTime(before.gpus[at])) / change;
  const auto most = std::ranges::max_element(shares);
  if (*most - quantileOf(shares, 0.25) < 0.5) return std::nullopt;
  return most - shares.begin();
}

double noiseOfStep(const Explanation& run) {
  return kNoiseOfGpu * run.parts[0] + kNoiseOfHost * (run.step - run.parts[0]);
}

}  // namespace

Comparison Comparison::of(Explanation before, Explanation after) {
  if ((before.steps == 0) != (after.steps == 0)) {
    throw std::runtime_error(
        formatted("a step repeats only in the run {}, so the two cannot be compared",
                  before.steps != 0 ? "before" : "after"));
  }
  matchSteps(before, after);
  matchSteps(after, before);
  const std::array steps{stepOf(before.gpus), stepOf(after.gpus)};
  const Noise noise{std::min(noiseOfStep(before), noiseOfStep(after)),
                    fewestSteps(before.gpus, after.gpus)};
  const std::optional<Change> step = changeOf(steps[0], steps[1], noise);
  const double ofMeans = limitOfMeans(steps[0], steps[1], noise);
  const double ofMedians = limitOfMedians(steps[0], steps[1], noise);
  Comparison all{
      step.value_or(Change{"", steps[0].mean, steps[1].mean}),
      step.has_value(),
      std::abs(steps[1].mean - steps[0].mean) <= ofMedians ? std::min(ofMeans, ofMedians) : ofMeans,
      {before.steps, after.steps}};
  const std::optional<size_t> gpu = gpuBehindChange(before, after);
  all.parts = listChanges(before, after, gpu, &GpuSummary::parts, labelOfPart);
  all.kernels = listChanges(before, after, gpu, &GpuSummary::kernels, labelOfKernel);
  all.sites = listChanges(before, after, gpu, &GpuSummary::sites, labelOfSite);
  for (const Change& each : all.kernels) {
    const double change = each.after - each.before;
    all.changeOfKernels +=
        each.gpu.empty() ? change : change / static_cast<double>(after.gpus.size());
  }
  double ofOneGpu = 0;
  for (const Change& each : all.parts) {
    if (!each.gpu.empty() && each.name != kPartNames[1].title) ofOneGpu += each.after - each.before;
  }
  // The kernels' changes, or one GPU's, may be surer than the step's own, and account for it.
  const double ofStep = all.step.after - all.step.before;
  all.hasStepChanged |= (std::abs(ofStep) > noise.floor && all.changeOfKernels / ofStep > 0.5) ||
                        (gpu && ofOneGpu / ofStep > 0.5);
  for (const Explanation* run : {&before, &after}) {
    for (Diagnostic each : run->diagnostics) {
      each.message.insert(0, run == &before ? "before: " : "after: ");
      all.diagnostics.push_back(std::move(each));
    }
  }
  return all;
}

}  // namespace tracecup::analysis

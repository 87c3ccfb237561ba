#include <numeric>

#include "analysis/explain/advice.h"
#include "analysis/explain/output.h"
#include "analysis/kernel_names.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kLongestName = 110;

std::string siteText(std::string_view site) {
  const std::array sites{site};
  return shortened(printable(withoutCommonFolders(sites)[0]), 2 * kLongestName);
}

std::string findingsText(const Explanation& all, size_t most) {
  if (all.findings.empty())
    return "No finding: nothing that tracecup looks for would save 2% of that.\n";
  std::string out;
  for (size_t at = 0; at < std::min(most, all.findings.size()); ++at) {
    const Finding& each = all.findings[at];
    out += formatted("  {}. {}: could save {} ({:.0f}%)\n", at + 1, printable(each.title),
                     timeText(each.saving), 100 * each.saving / all.step);
    if (!each.site.empty()) out += formatted("     Where:  {}\n", siteText(each.site));
    out += formatted("     Why:    {}\n     Remedy: {}\n", printable(each.evidence),
                     adviceFor(each.problem).remedy);
  }
  return out;
}

std::string stepText(const Explanation& all) {
  if (all.steps == 0)
    return formatted("No step repeats, so this is all {} from the first GPU work to the last",
                     timeText(all.step));
  std::string out = formatted("A step takes {}, over {}", timeText(all.step),
                              counted(all.steps, "step", "steps"));
  if (all.warmUpSteps != 0) out += formatted(" after {} of warm-up", all.warmUpSteps);
  if (all.gpus.size() > 1) out += formatted(", on {} GPUs", all.gpus.size());
  return out;
}

// Of many, those that wait least and most.
std::string ranksText(const Explanation& all) {
  constexpr size_t kMostShown = 8;
  if (all.gpus.size() < 2) return "";
  std::vector<size_t> order(all.gpus.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() > kMostShown) {
    std::ranges::stable_sort(order, {}, [&](size_t gpu) {
      return all.ranks[gpu].waiting.value_or(-all.gpus[gpu].step.mean);
    });
    order.erase(order.begin() + kMostShown - 2, order.end() - 2);
  }
  const auto line = [](const auto&... cells) {
    return formatted("{:>11} {:>11} {:>11} {:>11} {:>11} {:>11}  {}\n", cells...);
  };
  std::string out = "\n" + line("Step", "Compute", "Exposed", "Idle", "Waiting", "Transfer", "GPU");
  for (const size_t at : order) {
    const GpuSummary& gpu = all.gpus[at];
    const std::optional<double> waiting = all.ranks[at].waiting;
    const double exposed = gpu.parts[1].mean + gpu.parts[2].mean;
    out += line(timeText(gpu.step.mean), timeText(gpu.parts[0].mean), timeText(exposed),
                timeText(gpu.step.mean - gpu.parts[0].mean - exposed),
                waiting ? timeText(*waiting) : "-",
                waiting ? timeText(gpu.inCollectives - *waiting) : "-", printable(all.labelOf(at)));
  }
  if (order.size() < all.gpus.size())
    out += formatted("  and {} between these; see --format json\n", all.gpus.size() - order.size());
  return out;
}

std::string diagnosticsText(const std::vector<Diagnostic>& diagnostics) {
  constexpr size_t kMostShown = 6;
  std::string out = diagnostics.empty() ? "" : "\nDiagnostics\n";
  for (size_t at = 0; at < std::min(diagnostics.size(), kMostShown); ++at) {
    const Diagnostic& each = diagnostics[at];
    out += formatted("  {}: {}\n", trace::wordFor(each.level),
                     printable(withCount(each.message, each.count)));
  }
  if (diagnostics.size() > kMostShown)
    out += formatted("  and {} more; see --format json\n", diagnostics.size() - kMostShown);
  return out;
}

std::string percentText(const Change& change) {
  if (change.before == 0 || change.after == 0) return change.before == 0 ? "new" : "gone";
  return formatted("{:+.1f}%", 100 * (change.after / change.before - 1));
}

std::string changesText(std::string_view title, const std::vector<Change>& changes,
                        bool areKernels) {
  constexpr size_t kMostShown = 20;
  if (changes.empty()) return "";
  const size_t count = std::min(changes.size(), kMostShown);
  std::vector<std::string_view> names(count);
  std::ranges::transform(std::span(changes).first(count), names.begin(), &Change::name);
  const std::vector<std::string> kernels = briefKernelNames(names, count, kLongestName);
  names = withoutCommonFolders(names);
  const auto line = [](const auto&... cells) {
    return formatted("{:>11} {:>11} {:>8}  {}\n", cells...);
  };
  std::string out = "\n" + line("Before", "After", "Change", title);
  for (size_t at = 0; at < count; ++at) {
    const Change& each = changes[at];
    std::string name = areKernels ? kernels[at] : shortened(printable(names[at]), 2 * kLongestName);
    if (std::abs(each.countAfter - each.countBefore) >= 0.5)
      name += formatted(" (count {:.0f}, then {:.0f})", each.countBefore, each.countAfter);
    if (!each.gpu.empty()) name += " on " + printable(each.gpu);
    out += line(timeText(each.before), timeText(each.after), percentText(each), name);
  }
  if (count < changes.size())
    out += formatted("  and {} more; see --format json\n", changes.size() - count);
  return out;
}

}  // namespace

std::string explanationAsText(const Explanation& all) {
  std::string out = stepText(all) + "\n";
  for (size_t part = 0; part < kPartCount; ++part) {
    if (all.parts[part] >= 0.5)
      out += formatted("{:>11} {:>5.1f}%  {}\n", timeText(all.parts[part]),
                       100 * all.parts[part] / all.step, kPartNames.at(part).title);
  }
  if (all.communication > 0) {
    out += formatted("Communication takes {}, and compute overlaps {:.0f}% of it",
                     timeText(all.communication),
                     100 * std::max(1 - all.parts[1] / all.communication, 0.0));
    out += all.waiting
               ? formatted(". Collectives wait {} for the last rank.\n", timeText(*all.waiting))
               : ".\n";
  }
  return out + ranksText(all) + (all.findings.empty() ? "\n" : "\nFindings\n") +
         findingsText(all, SIZE_MAX) + diagnosticsText(all.diagnostics);
}

std::string explanationInBrief(const Explanation& all) {
  if (all.steps == 0) return "";
  return formatted("\n{}. It is {:.0f}% compute; tracecup explain has the rest.\n{}", stepText(all),
                   100 * all.parts[0] / all.step, findingsText(all, 3));
}

std::string comparisonAsText(const Comparison& comparison) {
  const Change& step = comparison.step;
  std::string verdict = step.after > step.before ? "slower" : "faster";
  if (!comparison.hasStepChanged)
    verdict = formatted("within the {:.1f}% by which two such runs may differ",
                        100 * comparison.noise / step.before);
  const auto [before, after] = comparison.steps;
  std::string out =
      formatted("{} took {} and takes {}: {}, {}.\n",
                before != 0 ? "A step" : "No step repeats. The whole run", timeText(step.before),
                timeText(step.after), percentText(step), verdict);
  if (std::max(before, after) * 2 > std::min(before, after) * 3)
    out += formatted("The runs have {} and {} steps.\n", before, after);
  const std::string changes = changesText("Part", comparison.parts, false) +
                              changesText("Kernel", comparison.kernels, true) +
                              changesText("Site", comparison.sites, false);
  return out + (changes.empty() ? "No kernel or site has changed beyond the noise.\n" : changes) +
         diagnosticsText(comparison.diagnostics);
}

}  // namespace tracecup::analysis

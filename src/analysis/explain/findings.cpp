#include "analysis/explain/findings.h"

#include <cmath>

#include "analysis/explain/advice.h"
#include "analysis/quantile.h"
#include "analysis/steps/summarise.h"
#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kMostFindings = 8;

std::string countedOnAverage(double count, std::string_view one, std::string_view many) {
  if (count >= 0.95) return counted(std::llround(count), one, many);
  return formatted("{:.2g} {}", count, many);
}

std::string evidenceOf(const Saving& saving, bool repeats) {
  const auto say = [&](std::string_view one, std::string_view many, std::string_view what) {
    const std::string size =
        saving.bytes >= 1024 ? " (" + sizeText(std::llround(saving.bytes)) + ")" : "";
    return formatted("{}{}{}: {} {}", countedOnAverage(saving.count, one, many), size,
                     repeats ? " in a step" : "", timeText(saving.cost), what);
  };
  switch (saving.problem) {
    case Problem::kLaunches:
      return say("launch", "launches", "of the host's time");
    case Problem::kSynchronisation:
      return say("wait", "waits", "in which the host queues nothing");
    case Problem::kPageableCopy:
    case Problem::kSynchronousCopy:
      return say("copy", "copies", "in which the host queues nothing");
    case Problem::kSynchronousMemset:
    case Problem::kAllocation:
      return say("call", "calls", "in which the host queues nothing");
    case Problem::kHostWork:
      return say("pause", "pauses", "without a CUDA call") +
             (saving.blockedIn.empty() ? "" : ", mostly blocked in " + saving.blockedIn);
    case Problem::kExposedCopy:
      return say("copy", "copies", "with no kernel running");
    default:
      return say("kernel of NCCL's", "kernels of NCCL's", "with no other kernel running");
  }
}

double exposedOf(const GpuSummary& gpu) {
  return gpu.parts[static_cast<size_t>(Part::kCommunication)].mean;
}

// For each GPU that communicates with the others, how long it waits for them. Where operations
// could not be matched, as sends and receives cannot, that is what it takes beyond the quickest,
// and what even that one seems to wait.
std::map<size_t, double> waitsOf(const Explanation& all) {
  const bool areMatched = std::ranges::all_of(
      all.ranks, [](const RankTimes& each) { return each.waiting.has_value(); });
  std::map<size_t, double> waits;
  double least = INFINITY;
  for (size_t at = 0; at < all.gpus.size(); ++at) {
    const GpuSummary& gpu = all.gpus[at];
    if (gpu.communication == 0 || std::abs(gpu.step.mean - all.step) > all.step / 10) continue;
    waits[at] = std::max(gpu.communication - (areMatched ? gpu.inCollectives : 0), 0.0);
    least = std::min(least, std::max(waits[at] - gpu.waitInSends, 0.0));
  }
  if (waits.size() < 2) return {};
  for (auto& [gpu, wait] : waits)
    wait += (areMatched ? all.ranks[gpu].waiting.value_or(0) : 0) - least;
  return waits;
}

// Only the transfer can be hidden, and only behind compute that does not hide some already.
double hideable(const Saving& saving, const GpuSummary& gpu, double wait) {
  const double compute = gpu.parts[0].mean - (gpu.communication - exposedOf(gpu));
  if (saving.problem == Problem::kExposedCopy) return std::min(saving.time, compute);
  if (saving.problem != Problem::kExposedCommunication) return saving.time;
  return std::min(saving.time * std::max(1 - wait / exposedOf(gpu), 0.0), compute);
}

// Ranks that wait for each other gain only from what most of them have. The rest is a straggler's.
std::vector<Finding> findingsOfGpus(const Explanation& all, std::map<size_t, double> waits) {
  const bool areCoupled = waits.size() > 1;
  std::map<std::pair<Problem, std::string>, std::vector<std::pair<double, const Saving*>>> bySite;
  for (size_t gpu = 0; gpu < all.gpus.size(); ++gpu) {
    for (const Saving& each : all.gpus[gpu].savings)
      bySite[{each.problem, each.sites.at(0)}].emplace_back(
          hideable(each, all.gpus[gpu], waits[gpu]), &each);
  }
  std::vector<Finding> findings;
  for (auto& [key, savings] : bySite) {
    if (areCoupled && savings.size() * 2 <= all.gpus.size()) continue;
    std::ranges::stable_sort(savings, {}, [](const auto& each) { return each.first; });
    const auto [time, typical] = savings[(savings.size() - 1) / 2];
    Finding finding{key.first, std::string(adviceFor(key.first).title), time, key.second,
                    evidenceOf(*typical, all.steps != 0)};
    finding.cost = typical->cost;
    if (savings.size() < all.gpus.size())
      finding.evidence += formatted(", on {} of {} GPUs", savings.size(), all.gpus.size());
    const std::vector<std::string_view> sites(typical->sites.begin(), typical->sites.end());
    const std::vector<std::string_view> shown = withoutCommonFolders(sites);
    for (size_t at = 1; at < shown.size(); ++at) {
      if (!shown[at].empty()) finding.evidence += formatted("; also at {}", shown[at]);
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

// The part, and the site in it, at which one rank takes longest beyond another.
void explainLateness(const GpuSummary& late, const GpuSummary& usual, Finding& finding) {
  std::array<double, kPartCount> excess{};
  for (size_t part = 0; part < kPartCount; ++part)
    excess[part] = late.parts[part].mean - usual.parts[part].mean;
  excess[static_cast<size_t>(Part::kCommunication)] = 0;
  const size_t part = std::ranges::max_element(excess) - excess.begin();
  if (excess[part] <= 0) return;
  finding.evidence +=
      formatted("; it has {} more of \"{}\"", timeText(excess[part]), kPartNames.at(part).title);
  std::map<std::string_view, double> bySite;
  for (const Figure& each : late.sites)
    bySite[each.name] += each.part == static_cast<Part>(part) ? each.mean : 0;
  for (const Figure& each : usual.sites)
    bySite[each.name] -= each.part == static_cast<Part>(part) ? each.mean : 0;
  if (!bySite.empty())
    finding.site =
        std::ranges::max_element(bySite, {}, [](const auto& each) { return each.second; })->first;
}

// How late the last of these ranks may seem by chance. The others' own work and their waits both
// overstate that: the first by what varies on all ranks at once, the second by its own stalls.
double latenessByChance(const Explanation& all, std::span<const size_t> others) {
  constexpr auto kWaits = static_cast<size_t>(Part::kCommunication);
  std::vector<double> errors;
  for (const size_t gpu : others) {
    const auto& parts = all.gpus[gpu].parts;
    double ofWork = 0;
    for (size_t part = 0; part < kPartCount; ++part)
      ofWork = std::hypot(ofWork, part != kWaits ? parts[part].errorOfMean : 0);
    errors.push_back(std::min(ofWork, parts[kWaits].errorOfMean));
  }
  return (2.5 + std::sqrt(2 * std::log(others.size() + 1))) * quantileOf(errors, 0.5);
}

// The rank that comes last is the one that waits least.
std::vector<Finding> stragglersOf(const Explanation& all, const std::map<size_t, double>& waits) {
  if (waits.size() < 2) return {};
  std::vector<size_t> order(waits.size());
  std::ranges::transform(waits, order.begin(), [](const auto& each) { return each.first; });
  const auto waitOf = [&](size_t gpu) { return waits.at(gpu); };
  std::ranges::stable_sort(order, {}, waitOf);
  const size_t late = order[0];
  const size_t usual = order[order.size() / 2];
  const double lateness = waitOf(usual) - waitOf(late);
  // A wait that compute hides costs nothing.
  Finding finding{
      .problem = Problem::kStraggler,
      .title = formatted("{} {}", adviceFor(Problem::kStraggler).title, all.labelOf(late)),
      .saving = std::min(lateness, exposedOf(all.gpus[usual]) - exposedOf(all.gpus[late])),
      .evidence = formatted("it reaches the collectives {} later than {}", timeText(lateness),
                            all.labelOf(usual)),
      .gpu = late};
  if (!all.gpus[late].process.host.empty()) finding.title += " on " + all.gpus[late].process.host;
  explainLateness(all.gpus[late], all.gpus[usual], finding);
  const auto alike =
      std::ranges::count_if(order,
                            [&](size_t gpu) { return waitOf(gpu) < waitOf(late) + lateness / 4; }) -
      1;
  if (alike > 0) {
    finding.evidence += formatted("; {}{} nearly as late", all.labelOf(order[1]),
                                  alike == 1 ? " is" : formatted(" and {} more are", alike - 1));
  }
  // What even that one waits is for others.
  const double share = exposedOf(all.gpus[late]) / all.gpus[late].communication;
  const bool isChance =
      lateness < std::min(2 * waitOf(late), latenessByChance(all, std::span(order).subspan(1)));
  const Finding turns{
      .problem = Problem::kStraggler,
      .title = "The ranks take turns to be late",
      .saving = waitOf(isChance ? usual : late) * share,
      .evidence = formatted("each waits at least {} for whichever is last", timeText(waitOf(late))),
      .gpu = late};
  return isChance ? std::vector{turns} : std::vector{finding, turns};
}

}  // namespace

std::vector<Finding> findingsOf(const Explanation& all) {
  const std::map<size_t, double> waits = waitsOf(all);
  std::vector<Finding> findings = findingsOfGpus(all, waits);
  std::ranges::move(stragglersOf(all, waits), std::back_inserter(findings));
  std::erase_if(findings,
                [&](const Finding& each) { return !(each.saving >= kLeastSaving * all.step); });
  std::ranges::stable_sort(findings, std::greater(),
                           [](const Finding& each) { return each.saving + each.cost / 1000; });
  findings.resize(std::min(findings.size(), kMostFindings));
  return findings;
}

}  // namespace tracecup::analysis

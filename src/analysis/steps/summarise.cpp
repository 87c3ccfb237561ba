#include "analysis/steps/summarise.h"

#include "analysis/steps/breakdown.h"
#include "analysis/steps/what_if.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kMostSites = 3;

// A problem's sites, the costliest first.
std::vector<std::pair<TextId, const Cost*>> sitesWith(Problem problem, const Costs& costs) {
  std::vector<std::pair<TextId, const Cost*>> sites;
  for (auto each = costs.lower_bound({problem, 0});
       each != costs.end() && each->first.first == problem; ++each)
    sites.emplace_back(each->first.second, &each->second);
  std::ranges::stable_sort(sites, std::greater(),
                           [](const auto& each) { return each.second->time(); });
  return sites;
}

// Each problem's worst sites, and all of its sites together: of two waits in a row, either alone
// costs nothing.
std::vector<Hypothesis> hypothesesFrom(const Costs& costs, double leastCost) {
  std::vector<Hypothesis> hypotheses;
  for (uint8_t index = 0; index < static_cast<uint8_t>(Problem::kStraggler); ++index) {
    const auto problem = static_cast<Problem>(index);
    const auto sites = sitesWith(problem, costs);
    double all = 0;
    for (size_t at = 0; at < sites.size(); ++at) {
      const auto time = static_cast<double>(sites[at].second->onHost + sites[at].second->exposed);
      all += time;
      if (at < kMostSites && time >= leastCost) hypotheses.push_back({problem, sites[at].first});
    }
    if (sites.size() > 1 && all >= leastCost) hypotheses.push_back({problem, std::nullopt});
  }
  return hypotheses;
}

Saving savingOf(const Hypothesis& hypothesis, double time, const Breakdown& breakdown,
                const Texts& texts, double steps) {
  Saving saving{.problem = hypothesis.problem, .time = time / steps};
  for (const auto& [site, cost] : sitesWith(hypothesis.problem, breakdown.costs())) {
    if (!hypothesis.covers(hypothesis.problem, site)) continue;
    const std::string text = breakdown.siteOf(hypothesis.problem, site);
    if (saving.sites.empty())
      saving.blockedIn = texts[heaviestOf(cost->blockedIn, cost->onHost / 2)];
    if (saving.sites.size() < kMostSites && std::ranges::count(saving.sites, text) == 0)
      saving.sites.push_back(text);
    saving.cost += static_cast<double>(cost->time()) / steps;
    saving.count +=
        static_cast<double>(cost->operations != 0 ? cost->operations : cost->calls) / steps;
    saving.bytes += static_cast<double>(cost->kibibytes) * 1024 / steps;
  }
  return saving;
}

// All of a problem's sites together take the place of single ones if they save clearly more.
void keepSavings(std::vector<Saving>& kept, Saving saving, bool isEverywhere) {
  const auto isSame = [&](const Saving& each) { return each.problem == saving.problem; };
  if (isEverywhere) {
    double singly = 0;
    for (const Saving& each : kept) singly += isSame(each) ? each.time : 0;
    if (saving.time < 1.3 * singly) return;
    std::erase_if(kept, isSame);
  }
  kept.push_back(std::move(saving));
}

std::vector<Saving> savingsOf(Walk walk, const Breakdown& breakdown, const GpuSummary& summary,
                              const Texts& texts, double steps) {
  const double least = kLeastSaving * summary.step.mean;
  if (summary.step.mean - summary.parts[0].mean < least) return {};
  const std::vector<Hypothesis> hypotheses = hypothesesFrom(breakdown.costs(), least * steps);
  if (hypotheses.empty()) return {};
  WhatIf whatIf(walk, hypotheses);
  walk.run(whatIf);
  std::vector<Saving> savings;
  for (size_t at = 0; at < hypotheses.size(); ++at) {
    Saving saving =
        savingOf(hypotheses[at], static_cast<double>(whatIf.savingOf(at)), breakdown, texts, steps);
    if (saving.time >= least) keepSavings(savings, std::move(saving), !hypotheses[at].site);
  }
  return savings;
}

// The threads that give it work in its steps. Those of other GPUs would hide their pauses.
std::set<uint32_t> hostOf(Timelines& timelines, const Timeline& timeline, uint16_t device,
                          const Steps& steps) {
  if (timeline.devices.size() == 1 || timeline.submitters.size() == 1) return timeline.submitters;
  std::set<uint32_t> host;
  RecentCalls<uint32_t> threads;
  timelines.scan(timeline, [&](const Span& span) {
    if (span.kind == SpanKind::kCall && span.role != Role::kNone)
      threads.add(span.correlation, span.lane);
    if (!span.isWork() || span.device != device || span.start < steps.times.front().first ||
        span.start >= steps.times.back().second)
      return;
    if (const uint32_t* thread = threads.find(span.correlation)) host.insert(*thread);
  });
  return host;
}

GpuSummary summariseGpu(Timelines& timelines, Timeline& timeline, uint16_t device,
                        bool withDetail) {
  Steps steps = findSteps(timelines, timeline, device);
  GpuSummary summary{timeline.process,   device,         steps.count(), steps.warmUp,
                     steps.hasMuchAfter, steps.areMarked};
  if (steps.times.empty()) steps.times.emplace_back(0, UINT64_MAX);
  const Texts& texts = timelines.texts();
  DetailTaker detail(steps, texts);
  const std::set<uint32_t> host = hostOf(timelines, timeline, device, steps);
  Walk walk(timelines, timeline, device, steps, host);
  Breakdown breakdown(walk, steps, texts, withDetail ? &detail : nullptr);
  walk.run(breakdown);
  breakdown.fill(summary);
  summary.detail = detail.take(timeline.stacks, walk.paths());
  summary.savings = savingsOf(Walk(timelines, timeline, device, steps, host), breakdown, summary,
                              texts, static_cast<double>(steps.count()));
  return summary;
}

}  // namespace

std::vector<GpuSummary> summarise(Timelines& timelines,
                                  const std::function<bool(const trace::Process&)>& wantsDetail) {
  std::vector<GpuSummary> summaries;
  for (Timeline& timeline : timelines.all()) {
    for (const uint16_t device : timeline.devices)
      summaries.push_back(
          summariseGpu(timelines, timeline, device, wantsDetail && wantsDetail(timeline.process)));
  }
  return summaries;
}

}  // namespace tracecup::analysis

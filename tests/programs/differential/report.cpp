#include "programs/differential/report.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "programs/differential/text.h"

namespace tracecup::differential {
namespace {

using bench::median;
using bench::Samples;
using Findings = std::vector<const Finding*>;

constexpr double kUs = 1000;
constexpr double kShareAllowedOutside = 0.001;
// NVIDIA's library states no bound. This one is for comparison, and nothing fails by it.
constexpr double kNominalBound = 1000;

const char* doubtOf(const Finding& finding) {
  constexpr std::array kNames{"unmarked", "unwatched", "crowded", "overlap", "staging", "shared"};
  return finding.seen.bound.doubt < kNames.size() ? kNames.at(finding.seen.bound.doubt) : "other";
}

double excess(const Finding* finding) {
  return finding->error() - (bench::isTracecup() ? finding->bound() : kNominalBound);
}

bool isOutside(const Finding* finding) { return excess(finding) > 0; }

Findings where(Findings findings, const std::function<bool(const Finding*)>& test) {
  std::erase_if(findings, std::not_fn(test));
  return findings;
}

std::string percentiles(Samples samples, std::initializer_list<double> ranks) {
  if (samples.empty()) return "-";
  std::ranges::sort(samples);
  std::string line;
  for (const double rank : ranks) {
    const size_t index = std::lround(rank / 100 * static_cast<double>(samples.size() - 1));
    line += text("%s%.1f", line.empty() ? "" : "/", samples[index] / kUs);
  }
  return line;
}

template <typename Member>
Samples samplesOf(const Findings& findings, Member member) {
  Samples samples;
  for (const Finding* finding : findings) samples.push_back(std::invoke(member, finding));
  return samples;
}

void printGroup(const std::string& name, const Findings& group, size_t all) {
  if (group.empty()) return;
  const auto size = static_cast<double>(group.size());
  const auto marked = static_cast<double>(std::ranges::count_if(group, &Finding::isMarked));
  std::printf("%-10s %5.1f%% %3.0f%% %5td  %-19s %-17s %s\n", name.c_str(),
              100 * size / static_cast<double>(all), 100 * marked / size,
              std::ranges::count_if(group, isOutside),
              percentiles(samplesOf(group, &Finding::error), {50, 95, 99, 99.9}).c_str(),
              percentiles(samplesOf(group, &Finding::bound), {50, 95, 99}).c_str(),
              percentiles(samplesOf(group, &Finding::durationError), {5, 50, 95}).c_str());
}

void printGroups(const Findings& all) {
  std::map<std::string, Findings> byDoubt;
  std::map<Kind, Findings> byKind;
  for (const Finding* finding : all) {
    byDoubt[doubtOf(*finding)].push_back(finding);
    byKind[finding->kind].push_back(finding);
  }
  std::printf(
      "records     share mark outside error p50/95/99/99.9 bound p50/95/99 duration 5/50/95\n");
  for (const auto& [doubt, group] : byDoubt) printGroup(doubt, group, all.size());
  printGroup("any mark", where(all, &Finding::isMarked), all.size());
  for (const auto& [kind, group] : byKind) printGroup(nameOf(kind), group, all.size());
  printGroup("SM wait", where(all, &Finding::waitedForSms), all.size());
}

std::string describeTimes(const Finding& finding) {
  const Observed& seen = finding.seen;
  return text("%s %.1f+%.1f shown %.1f+%.1f bound %.1f %s delay %.0f",
              isKernel(finding.kind) ? "own" : "room", seen.own.start / kUs,
              seen.own.length() / kUs, seen.shown.start / kUs, seen.shown.length() / kUs,
              finding.bound() / kUs, doubtOf(finding), finding.delay / kUs);
}

// One for each program, so that they are not all the same.
void printWorst(const char* title, Findings findings, size_t count) {
  if (findings.empty()) return;
  const auto over = [&](double Finding::*error) {
    return std::ranges::count_if(
        findings, [&](const Finding* f) { return f->error() - std::abs(f->*error) < excess(f); });
  };
  std::printf("%s: %zu (start %td, end %td, duration %td), by p50/90/99 %s\n", title,
              findings.size(), over(&Finding::startError), over(&Finding::endError),
              over(&Finding::durationError),
              percentiles(samplesOf(findings, excess), {50, 90, 99}).c_str());
  std::ranges::sort(findings, std::greater(), excess);
  std::set<const Program*> shown;
  for (const Finding* finding : findings) {
    if (shown.size() == count) break;
    if (!shown.insert(finding->program).second) continue;
    std::printf(" %s #%zu %s: %s\n", describe(*finding->program).c_str(), finding->index,
                describe(finding->program->operations[finding->index]).c_str(),
                describeTimes(*finding).c_str());
  }
}

std::string describeFinish(const Trial& trial) {
  const Turns& a = trial.untraced;
  const Turns& b = trial.traced;
  return text("best/median/worst %s -> %s, last kernel %.0f -> %.0f, in calls %.0f -> %.0f",
              percentiles(a.finish, {0, 50, 100}).c_str(),
              percentiles(b.finish, {0, 50, 100}).c_str(), median(a.lastKernel) / kUs,
              median(b.lastKernel) / kUs, median(a.inCalls) / kUs, median(b.inCalls) / kUs);
}

std::string describeTimeOut(const Trial& trial) {
  const Turns& turns = trial.isSkipped ? trial.untraced : trial.traced;
  const std::vector<Observed>& seen = turns.latest.operations;
  const auto call = std::ranges::max_element(seen, {}, [](auto& s) { return s.call.length(); });
  const auto kernel = std::ranges::max_element(seen, {}, [](auto& s) { return s.own.length(); });
  const std::vector<Operation>& operations = trial.program.operations;
  return text("turn %zu, #%td %s gave up; the longest call took %.0f, for #%td %s",
              turns.finish.size(), kernel - seen.begin(),
              describe(operations[kernel - seen.begin()]).c_str(), call->call.length() / kUs,
              call - seen.begin(), describe(operations[call - seen.begin()]).c_str());
}

// Returns how many pass the test.
size_t printTrials(const char* title, std::span<const Trial> trials, size_t count,
                   const std::function<bool(const Trial&)>& test,
                   const std::function<std::string(const Trial&)>& explain) {
  std::vector<const Trial*> chosen;
  for (const Trial& trial : trials)
    if (test(trial)) chosen.push_back(&trial);
  std::ranges::stable_sort(chosen, std::greater(), &Trial::drift);
  if (!chosen.empty()) std::printf("%s: %zu\n", title, chosen.size());
  for (const Trial* trial : std::span(chosen).first(std::min(count, chosen.size())))
    std::printf(" %s: %s\n", describe(trial->program).c_str(), explain(*trial).c_str());
  return chosen.size();
}

void printSchedules(std::span<const Trial> trials) {
  std::map<Pace, Samples> added;
  Samples slacks;
  for (const Trial& trial : trials) {
    if (trial.wasCut()) continue;
    added[trial.program.pace].push_back(median(trial.traced.finish) -
                                        median(trial.untraced.finish));
    slacks.push_back(trial.traced.latest.slack);
  }
  std::printf("added to the finish p5/50/95: queued %s, paced %s, rushed %s; clocks p50/100 %s\n",
              percentiles(added[Pace::kQueued], {5, 50, 95}).c_str(),
              percentiles(added[Pace::kPaced], {5, 50, 95}).c_str(),
              percentiles(added[Pace::kRushed], {5, 50, 95}).c_str(),
              percentiles(slacks, {50, 100}).c_str());
}

bool fewAreOutside(const Findings& findings) {
  return static_cast<double>(std::ranges::count_if(findings, isOutside)) <=
         kShareAllowedOutside * static_cast<double>(findings.size());
}

}  // namespace

void printTimeline(const Trial& trial) {
  std::printf("%s\n", describe(trial.program).c_str());
  if (trial.isSkipped || !trial.mismatch.empty()) return;
  const Run& traced = trial.traced.latest;
  const Run& untraced = trial.untraced.latest;
  if (!trial.wasCut()) std::printf("%s\n", describeFinish(trial).c_str());
  for (const Finding& finding : examine(trial.program, traced)) {
    const Operation& operation = trial.program.operations[finding.index];
    std::string line =
        text("%c#%zu s%zu%s %s", isOutside(&finding) ? '!' : ' ', finding.index, operation.stream,
             trial.program.urgent[operation.stream] ? "^" : "", describe(operation).c_str());
    if (operation.awaited) line += text(" after #%zu", *operation.awaited);
    line += text(": called %.0f", finding.seen.call.end / kUs);
    // Shifted, so that both gates open at the same time.
    const Interval bare = untraced.operations[finding.index].own;
    const double start = bare.start - untraced.release + traced.release;
    if (isKernel(operation.kind))
      line += text(" untraced %.1f+%.1f", start / kUs, bare.length() / kUs);
    std::printf("%s %s\n", line.c_str(), describeTimes(finding).c_str());
  }
}

bool printReport(std::span<const Trial> trials, size_t worst) {
  Findings all;
  for (const Trial& trial : trials)
    for (const Finding& finding : trial.findings) all.push_back(&finding);
  const Findings kernels = where(all, [](const Finding* f) { return isKernel(f->kind); });
  const Findings transfers = where(all, [](const Finding* f) { return !isKernel(f->kind); });
  const Findings outside = where(all, isOutside);

  printSchedules(trials);
  printGroups(all);
  const size_t skipped =
      printTrials("skipped, as they time out untraced", trials, std::min<size_t>(worst, 3),
                  &Trial::isSkipped, describeTimeOut);
  const size_t deadlocked =
      printTrials("DEADLOCKED", trials, worst, &Trial::deadlocked, describeTimeOut);
  const size_t incomplete = printTrials(
      "RECORDS MISSING", trials, worst, [](const Trial& t) { return !t.mismatch.empty(); },
      &Trial::mismatch);
  const size_t drifted = printTrials(
      "FINISH BEYOND 3% + 20 us", trials, worst, [](const Trial& t) { return t.drift() > 1; },
      describeFinish);
  printWorst("outside the bound, unmarked", where(outside, std::not_fn(&Finding::isMarked)), worst);
  printWorst("outside the bound, marked", where(outside, &Finding::isMarked), worst);

  const auto count = [&](auto test) { return where(all, test).size(); };
  std::printf(
      R"({"programs": %zu, "skipped": %zu, "deadlocked": %zu, "incomplete": %zu, "drifted": %zu, )"
      R"("kernels": %zu, "kernels outside": %zu, "transfers": %zu, "transfers outside": %zu, )"
      R"("marked": %zu, "waited for SMs": %zu, "met": %zu, "met among nine": %zu, "split": %zu, )"
      R"("overlapped": %zu, "dependent": %zu, "overlapped primary": %zu})"
      "\n",
      trials.size(), skipped, deadlocked, incomplete, drifted, kernels.size(),
      where(kernels, isOutside).size(), transfers.size(), where(transfers, isOutside).size(),
      count(&Finding::isMarked), count(&Finding::waitedForSms),
      count([](const Finding* f) { return f->kind == Kind::kMeet; }), count([](const Finding* f) {
        return f->kind == Kind::kMeet && f->program->operations[f->index].quorum >= 9;
      }),
      count([](const Finding* f) { return f->kind == Kind::kSplit; }),
      count(&Finding::overlappedOthers),
      count([](const Finding* f) { return f->kind == Kind::kDependent; }),
      count(&Finding::overlappedPrimary));
  return skipped < trials.size() && deadlocked + incomplete + drifted == 0 &&
         (!bench::isTracecup() || (fewAreOutside(kernels) && fewAreOutside(transfers)));
}

}  // namespace tracecup::differential

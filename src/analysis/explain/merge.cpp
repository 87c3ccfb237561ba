#include "analysis/explain/merge.h"

#include <algorithm>

#include "analysis/explain/common_step.h"
#include "analysis/explain/findings.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "trace/diagnostics.h"

namespace tracecup::analysis {
namespace {

auto identityOf(const GpuSummary& gpu) {
  const trace::Process& process = gpu.process;
  return std::tuple(process.rank ? process.rank->index : UINT32_MAX, std::string_view(process.host),
                    process.pid, process.began, gpu.device);
}

uint64_t busyTimeOf(const GpuSummary& gpu) {
  return gpu.wholeParts[0] + gpu.wholeParts[1] + gpu.wholeParts[2];
}

void chooseGpus(std::vector<GpuSummary>& gpus, Diagnostics& diagnostics) {
  std::ranges::stable_sort(gpus, {}, identityOf);
  gpus.erase(std::ranges::unique(gpus, {}, identityOf).begin(), gpus.end());
  if (gpus.empty()) return;
  const GpuSummary& busiest = *std::ranges::max_element(gpus, {}, busyTimeOf);
  const uint64_t most = busyTimeOf(busiest);
  const bool repeats = busiest.steps != 0;
  // A whole run cannot be averaged with steps. A straggler may look unemployed, as it never waits.
  const size_t count = std::erase_if(gpus, [&](const GpuSummary& each) {
    return (each.steps != 0) != repeats ||
           (busyTimeOf(each) < most / 100 && each.wholeCommunication == 0);
  });
  if (count != 0) {
    diagnostics.diagnose(
        trace::DiagnosticLevel::kNote, trace::diagnostic_id::kProcessLeftOut,
        "a process's work on a GPU is left out, as it is very little or unlike the busiest one's; "
        "choose it with --pid",
        count);
  }
}

// A folder may hold two runs, or several cycles of PyTorch's profiler.
void keepLatestRecordings(std::vector<GpuSummary>& gpus, Diagnostics& diagnostics) {
  const auto placeOf = [](const GpuSummary& gpu) {
    const trace::Process& process = gpu.process;
    return process.rank ? std::tuple(std::string(), process.rank->index, gpu.device)
                        : std::tuple(process.host + " ", process.pid, gpu.device);
  };
  std::map<decltype(placeOf(gpus[0])), uint64_t> latest;
  for (const GpuSummary& each : gpus)
    latest[placeOf(each)] = std::max(latest[placeOf(each)], each.process.began);
  const size_t count = std::erase_if(
      gpus, [&](const GpuSummary& each) { return each.process.began != latest[placeOf(each)]; });
  if (count != 0) {
    diagnostics.diagnose(
        trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kEarlierRecording,
        "an earlier recording of the same rank or process is left out; give it alone", count);
  }
}

void noteWhatIsNotCovered(const Explanation& all, Diagnostics& diagnostics) {
  if (std::ranges::any_of(all.gpus, &GpuSummary::hasMuchAfter)) {
    diagnostics.diagnose(
        trace::DiagnosticLevel::kNote, trace::diagnostic_id::kWorkAfterSteps,
        "much other GPU work follows these steps; --from and --to choose another part of the run");
  }
  for (size_t at = 0; at < all.gpus.size(); ++at) {
    if (all.gpus.size() == 1 || all.gpus[at].communication == 0 || all.ranks[at].waiting) continue;
    diagnostics.diagnose(trace::DiagnosticLevel::kNote, trace::diagnostic_id::kCollectivesUnmatched,
                         "a rank's communication matches no other's, so its wait is judged only by "
                         "how much longer it takes");
  }
}

void noteMissingRanks(const std::vector<GpuSummary>& gpus, Diagnostics& diagnostics) {
  std::set<uint32_t> present;
  uint32_t count = 0;
  for (const GpuSummary& each : gpus) {
    if (!each.process.rank) continue;
    present.insert(each.process.rank->index);
    count = std::max(count, each.process.rank->count);
  }
  if (present.size() >= count) return;
  diagnostics.diagnose(
      trace::DiagnosticLevel::kNote, trace::diagnostic_id::kRanksMissing,
      formatted("this has {} of {} ranks, so a wait for one of the others looks like a transfer",
                present.size(), count));
}

}  // namespace

Explanation mergeSummary(Summary summary) {
  Diagnostics diagnostics;
  for (const auto& [level, id, message, count] : summary.diagnostics)
    diagnostics.diagnose(level, id, message, count);
  chooseGpus(summary.gpus, diagnostics);
  keepLatestRecordings(summary.gpus, diagnostics);
  noteMissingRanks(summary.gpus, diagnostics);
  agreeOnStep(summary.gpus);
  Explanation all{.gpus = std::move(summary.gpus)};
  all.ranks = compareRanks(all.gpus);
  noteWhatIsNotCovered(all, diagnostics);
  all.diagnostics = diagnostics.list();
  if (all.gpus.empty()) return all;
  all.average();
  all.findings = findingsOf(all);
  return all;
}

}  // namespace tracecup::analysis

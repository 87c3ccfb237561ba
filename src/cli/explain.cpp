#include "cli/explain.h"

#include <filesystem>

#include "analysis/explain/merge.h"
#include "analysis/explain/output.h"
#include "analysis/steps/storage.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "cli/files/output_file.h"
#include "cli/files/summaries.h"
#include "cli/files/traces.h"
#include "report/page.h"
#include "trace/diagnostics.h"

namespace tracecup::cli {
namespace {

using analysis::Explanation;

// Before the work, so that a name which is taken costs no time. It also looks into folders.
OutputFile outputFor(ConvertOptions& files) {
  files.traces = tracesIn(files.traces);
  checkIsNoInput(files);
  return {files.output.empty() ? "-" : files.output, files.overwrite};
}

Explanation explanationOf(const std::vector<std::string>& traces, const Selection& selection,
                          const DetailChooser& wantsDetail = {}) {
  Explanation all = mergeSummary(summariseFiles(traces, selection, wantsDetail));
  if (!all.gpus.empty() && all.step > 0) return all;
  std::string message = selection.isAll() ? "there is no timed GPU work in "
                                          : "the options leave no timed GPU work of ";
  message += traces.size() == 1 ? traces[0] : formatted("the {} traces", traces.size());
  if (!all.diagnostics.empty() && all.diagnostics[0].level == trace::DiagnosticLevel::kError)
    message += ": " + all.diagnostics[0].message;
  throw std::runtime_error(message);
}

int reportDamage(const std::vector<analysis::Diagnostic>& diagnostics) {
  std::vector<trace::ReadProblem> problems;
  for (const auto& [level, id, message, count] : diagnostics) {
    if (id == trace::diagnostic_id::kTraceDamaged) problems.push_back({level, id, message, count});
  }
  return reportProblems(problems);
}

// Small changes of kernels are surer than that of the whole step, and add up.
double slowdownInPercent(const analysis::Comparison& comparison) {
  const analysis::Change& step = comparison.step;
  const double ofStep = step.after - step.before;
  return 100 * (comparison.hasStepChanged ? ofStep : comparison.changeOfKernels) / step.before;
}

}  // namespace

int explain(ConvertOptions files, const ExplainOptions& options) {
  OutputFile file = outputFor(files);
  const Explanation all = explanationOf(files.traces, options.selection);
  file.write(files.hasFormat("json") ? explanationAsJson(all, false) : explanationAsText(all));
  file.commit();
  return reportDamage(all.diagnostics);
}

int diff(ConvertOptions files, const ExplainOptions& options) {
  if (options.failOver && !(*options.failOver >= 0))
    throw std::runtime_error("--fail-over takes a percentage that is not negative");
  files.traces = {options.before, options.after};
  OutputFile file = outputFor(files);
  Explanation before = explanationOf(tracesIn({options.before}), options.selection);
  const auto comparison = analysis::Comparison::of(
      std::move(before), explanationOf(tracesIn({options.after}), options.selection));
  file.write(files.hasFormat("json") ? comparisonAsJson(comparison) : comparisonAsText(comparison));
  file.commit();
  const int status = reportDamage(comparison.diagnostics);
  const double slowdown = slowdownInPercent(comparison);
  if (!options.failOver || slowdown <= *options.failOver) return status;
  std::fprintf(stderr, "tracecup: a step is %.1f%% slower, which is over %g%%\n", slowdown,
               *options.failOver);
  return 1;
}

int report(ConvertOptions files, const ExplainOptions& options) {
  constexpr uint32_t kRanksInDetail = 4;
  if (files.output.empty() && files.format != "json") {
    const std::filesystem::path first =
        std::filesystem::absolute(files.traces[0] + "/").lexically_normal().parent_path();
    files.output =
        (first.extension() == ".gz" ? first.stem() : first.filename()).replace_extension(".html");
  }
  OutputFile file = outputFor(files);
  const bool areFew = files.traces.size() <= kRanksInDetail;
  Explanation all =
      explanationOf(files.traces, options.selection, [&](const trace::Process& process) {
        return process.rank ? process.rank->index < kRanksInDetail : areFew;
      });
  // Which rank is late shows only now.
  const auto late =
      std::ranges::find(all.findings, analysis::Problem::kStraggler, &analysis::Finding::problem);
  const analysis::GpuSummary& shown =
      all.gpus[late != all.findings.end() ? late->gpu.value_or(0) : 0];
  if (shown.detail.slices.empty()) {
    Selection one = options.selection;
    one.pids = {shown.process.pid};
    const auto isShown = [&](const trace::Process& each) {
      return each.began == shown.process.began && each.rank == shown.process.rank;
    };
    for (analysis::GpuSummary& each : summariseFiles(files.traces, one, isShown).gpus) {
      if (isShown(each.process) && each.device == shown.device)
        all.gpus[&shown - all.gpus.data()].detail = std::move(each.detail);
    }
  }
  const std::string json = explanationAsJson(all, true);
  file.write(files.hasFormat("json") ? json : reporting::pageWith(json));
  file.commit();
  if (!files.output.empty() && files.output != "-")
    std::fprintf(stderr, "Wrote %s\n", printable(files.output).c_str());
  return reportDamage(all.diagnostics);
}

int writeSummary(ConvertOptions files, const ExplainOptions& options) {
  OutputFile file = outputFor(files);
  if (options.onlyLists) {
    for (const std::string& path : files.traces) file.write(path + '\0');
  } else {
    file.write(analysis::storedSummary(summariseFiles(files.traces, {})));
  }
  file.commit();
  return 0;
}

}  // namespace tracecup::cli

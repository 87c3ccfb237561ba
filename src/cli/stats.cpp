#include "cli/stats.h"

#include <algorithm>

#include "analysis/tables.h"
#include "cli/files/output_file.h"
#include "cli/files/traces.h"

namespace tracecup::cli {

int printStats(const ConvertOptions& options) {
  checkIsNoInput(options);
  OutputFile file(options.output.empty() ? "-" : options.output, options.overwrite);
  analysis::Statistics statistics;
  analysis::Diagnostics diagnostics;
  analysis::LastStates states;
  const auto problems = readTraces(options.traces, [&](const auto& process, const auto& event) {
    statistics.add(process, event);
    diagnostics.add(process, event);
    states.add(process, event);
  });
  const std::optional<analysis::Verdict> verdict = analysis::Verdict::of(states.list());
  const std::string verdictText = verdict ? verdict->text(false) : "";
  const auto isWanted = [&](std::string_view id) {
    return std::ranges::count(options.reports, id) != 0;
  };
  std::vector<analysis::Table> tables = statistics.tables(isWanted("stacks"));
  std::erase_if(tables, [&](const analysis::Table& table) {
    return !options.reports.empty() && !isWanted(table.heading().id);
  });
  const std::vector<analysis::Gauge> gauges = options.reports.empty() || isWanted("counters")
                                                  ? statistics.gauges()
                                                  : std::vector<analysis::Gauge>();
  const auto is = [&](const std::string& format) {
    return options.format.empty() ? options.output.ends_with("." + format)
                                  : options.format == format;
  };
  if (is("json")) {
    file.write(analysis::tablesAsJson(verdict, tables, gauges, diagnostics.list()));
  } else if (!is("csv")) {
    file.write(verdictText + analysis::tablesAsText(std::move(tables), false) +
               analysis::gaugesAsText(gauges, false) + diagnostics.text());
  } else {
    file.write(analysis::tablesAsCsv(tables));
  }
  file.commit();
  // CSV has no place for these, so they go to standard error. The diagnostics include the problems.
  if (is("csv")) std::fputs(verdictText.c_str(), stderr);
  if (is("csv") && !diagnostics.list().empty()) {
    std::fputs(diagnostics.text().c_str(), stderr);
    return statusAfter(problems);
  }
  return reportProblems(problems);
}

}  // namespace tracecup::cli

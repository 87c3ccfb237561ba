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
  analysis::Findings findings;
  const auto problems = readTraces(options.traces, [&](const auto& process, const auto& event) {
    statistics.add(process, event);
    findings.add(process, event);
  });
  std::vector<analysis::Table> tables = statistics.tables();
  const std::vector<std::string>& wanted = options.reports;
  std::erase_if(tables, [&](const analysis::Table& table) {
    return !wanted.empty() && std::find(wanted.begin(), wanted.end(), table.id) == wanted.end();
  });

  const auto is = [&](const std::string& format) {
    return options.format.empty() ? options.output.ends_with("." + format)
                                  : options.format == format;
  };
  if (is("json")) {
    file.write(analysis::tablesAsJson(tables, findings.list()));
  } else if (!is("csv")) {
    file.write(analysis::tablesAsText(tables, false) + findings.text());
  } else {
    file.write(analysis::tablesAsCsv(tables));
  }
  file.commit();
  // CSV has no place for diagnostics, so they go to standard error. They include the problems.
  if (is("csv") && !findings.list().empty()) {
    std::fputs(findings.text().c_str(), stderr);
    return statusAfter(problems);
  }
  return reportProblems(problems);
}

}  // namespace tracecup::cli

// The ways of printing statistics.
#pragma once

#include <string>
#include <vector>

#include "analysis/diagnostics.h"
#include "analysis/statistics.h"
#include "analysis/verdict.h"

namespace tracecup::analysis {

// With `brief`, a table has only its first rows, fewer columns, and the start of each name.
std::string tablesAsText(std::vector<Table> tables, bool brief);

// One table, with a column that says which report a row belongs to.
std::string tablesAsCsv(const std::vector<Table>& tables);

// Tables of one report are next to each other, and become one list.
std::string tablesAsJson(const std::optional<Verdict>& verdict, const std::vector<Table>& tables,
                         const std::vector<Gauge>& gauges,
                         const std::vector<Diagnostic>& diagnostics);

}  // namespace tracecup::analysis

#pragma once

#include <string>
#include <vector>

#include "analysis/diagnostics.h"
#include "trace/merger.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

struct SummaryOptions {
  // The file that the tool prepared, if any. The files of ranks are added to it.
  std::string ownFile;
  bool hasSucceeded = false;
  bool withTables = false;
  // The list that -t was given.
  std::string sources;
};

// The verdict, if there is one, and the start of each table. It adds what it reads to the
// diagnostics.
std::string reportOn(const std::vector<std::string>& files, bool withTables,
                     analysis::Diagnostics& diagnostics, const trace::EventVisitor& alsoVisit = {});
std::string whereItIs(const std::vector<std::string>& files);

struct Summary {
  std::string text;
  // The traces, without those that have been merged into one of them.
  std::vector<std::string> files;
};

// What a run ends with: the verdict, tables, diagnostics, and where the trace is. Failures become
// diagnostics.
Summary summarise(const trace::RunSettings& run, SummaryOptions options,
                  analysis::Diagnostics diagnostics);

}  // namespace tracecup::cli

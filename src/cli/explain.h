// The commands that work on summaries of steps. Each returns the exit status.
#pragma once

#include "cli/files/conversion.h"
#include "cli/files/selection.h"

namespace tracecup::cli {

struct ExplainOptions {
  Selection selection;
  // For diff.
  std::string before;
  std::string after;
  std::optional<double> failOver;
  // For summarise: only print the files' names, each before a zero byte.
  bool onlyLists = false;
};

int explain(ConvertOptions files, const ExplainOptions& options);
int diff(ConvertOptions files, const ExplainOptions& options);
int report(ConvertOptions files, const ExplainOptions& options);
int writeSummary(ConvertOptions files, const ExplainOptions& options);

}  // namespace tracecup::cli

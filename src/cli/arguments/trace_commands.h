// The options of the subcommands that read traces.
#pragma once

#include <optional>

#include "cli/arguments/common.h"
#include "cli/explain.h"
#include "cli/stats.h"

namespace tracecup::cli {

CLI::App* addStats(CLI::App& app, ConvertOptions& files, StatsOptions& options);

// Each sets `status` when it has run.
void addExplainers(CLI::App& app, ConvertOptions& files, ExplainOptions& options,
                   std::optional<int>& status);

CLI::App* addExport(CLI::App& app, ConvertOptions& options);

CLI::App* addMerge(CLI::App& app, ConvertOptions& options);

}  // namespace tracecup::cli

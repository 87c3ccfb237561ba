// The options of the subcommands that record a program.
#pragma once

#include "cli/arguments/common.h"
#include "cli/inspect.h"
#include "cli/run.h"
#include "cli/watch.h"

namespace tracecup::cli {

// NsysCommandLine has already taken the program, and the options that have no effect.
void addRun(CLI::App& app, RunOptions& options);

CLI::App* addWatch(CLI::App& app, WatchOptions& options);

CLI::App* addInspector(CLI::App& app, const std::string& name, const char* help,
                       InspectOptions& options);

}  // namespace tracecup::cli

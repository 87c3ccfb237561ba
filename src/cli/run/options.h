#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diagnostics.h"
#include "cli/program/child.h"
#include "cli/run/sources.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

// The options of `tracecup run`, as they were given. Names and values are those of `nsys profile`.
struct RunOptions {
  // With the defaults of `nsys profile`.
  static RunOptions forProfile() { return {.isProfile = true, .kill = "sigterm", .wait = "all"}; }

  bool shutsDownAfterCaptures() const;
  bool exportsSqlite() const;
  std::string sourcesOrDefault() const;

  bool isProfile = false;
  std::string output;
  bool overwrite = false;
  // Empty for the default.
  std::string sources;
  DetailOptions details;
  bool listsAllCalls = false;
  double delay = 0;
  double duration = 0;
  std::string captureRange = "none";
  std::string nvtxCapture;
  std::string captureRangeEnd;
  std::string kill = "none";
  std::string wait = "primary";
  std::optional<bool> printsTables;
  // Each a list of NAME=VALUE.
  std::vector<std::string> variables;
  std::vector<std::string> exports;
  std::string includedDomains;
  std::string excludedDomains;
  // Options of nsys's that ask for something which tracecup lacks.
  std::vector<std::string> ignored;
  std::vector<std::string> command;
};

// Throws, with the name of the option, for a bad value.
uint64_t nanosecondsOf(double seconds, std::string_view option);

// Sets what is recorded and when, and the program's variables, and adds a note for each option that
// has no effect. Throws for a bad value.
void applyOptions(const RunOptions& options, trace::RunSettings& run,
                  analysis::Diagnostics& diagnostics);

ChildOptions childOptions(const RunOptions& options, const trace::RunSettings& run,
                          analysis::Diagnostics& diagnostics);

}  // namespace tracecup::cli

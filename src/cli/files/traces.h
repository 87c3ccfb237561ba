// Reading the traces that a command is given.
#pragma once

#include <string>
#include <vector>

#include "trace/merger.h"

namespace tracecup::cli {

// Visits them as one trace, with a progress bar if standard error is a terminal. Returns what could
// not be read, which the visitor has also got as diagnostics. Throws if a file is missing or is no
// trace.
std::vector<trace::ReadProblem> readTraces(const std::vector<std::string>& paths,
                                           const trace::EventVisitor& visit);

// The same, with no bar and no note. `showProgress` takes the number of bytes that have been read.
std::vector<trace::ReadProblem> readTracesQuietly(const std::vector<std::string>& paths,
                                                  const trace::EventVisitor& visit,
                                                  const std::function<void(uint64_t)>& showProgress,
                                                  size_t* repeatedProcesses = nullptr);

// With the traces that each folder holds in its place.
std::vector<std::string> tracesIn(const std::vector<std::string>& paths);

// The exit status of a command that has read what it could: 1 if a trace was damaged.
int statusAfter(const std::vector<trace::ReadProblem>& problems);

// Prints the problems, and returns that status.
int reportProblems(const std::vector<trace::ReadProblem>& problems);

// When the earliest of them began.
uint64_t originOf(const std::vector<std::string>& paths);

}  // namespace tracecup::cli

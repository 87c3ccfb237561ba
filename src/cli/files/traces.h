// Reading the traces that a command is given.
#pragma once

#include <string>
#include <vector>

#include "trace/merger.h"

namespace tracecup::cli {

// The status of a command that has used all that is good of a damaged trace.
inline constexpr int kDamagedInput = 1;

// Visits them as one timeline, with a progress bar if standard error is a terminal. Returns what is
// damaged, which the visitor has been told too. Throws if a file is missing or is no trace.
std::vector<std::string> readTraces(const std::vector<std::string>& paths,
                                    const trace::Merger::Visit& visit);

// Prints the damage, and returns the exit status.
int reportDamage(const std::vector<std::string>& damage);

// When the earliest of them began.
uint64_t originOf(const std::vector<std::string>& paths);

}  // namespace tracecup::cli

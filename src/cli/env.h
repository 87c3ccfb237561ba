#pragma once

namespace tracecup::cli {

// Prints what `tracecup exec` sets, as commands for a POSIX shell.
void printEnv();

}  // namespace tracecup::cli

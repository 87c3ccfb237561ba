#pragma once

#include <string>

namespace tracecup {

// The environment variables that the library reads, once.
struct Settings {
  Settings();

  std::string output;    // TRACECUP_OUTPUT
  std::string logLevel;  // TRACECUP_LOG
};

const Settings& settings();

// TRACECUP_CLONE_GRAPHS
bool clonesGraphs();

// Whether kernel launches wait for the kernel. Programs set this variable as late as just before
// their first CUDA call, so ask only once CUDA is up.
bool launchesBlock();

// TMPDIR as it is now, or /tmp.
std::string temporaryFolder();

}  // namespace tracecup

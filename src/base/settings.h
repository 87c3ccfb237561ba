// The environment variables that the library reads.
#pragma once

#include <string>

namespace tracecup {

// TRACECUP_OUTPUT
std::string outputPattern();

// TRACECUP_CLONE_GRAPHS
bool clonesGraphs();

// Whether kernel launches wait for the kernel. Programs set this variable as late as just before
// their first CUDA call, so ask only once CUDA is up.
bool launchesBlock();

}  // namespace tracecup

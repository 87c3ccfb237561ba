#pragma once

#include <cuda.h>

#include <optional>
#include <string>

namespace tracecup::graph {

// What cuGraphDebugDotPrint writes, without the hidden stamps. Nothing if it cannot be had.
std::optional<std::string> dotWithoutStamps(CUgraph graph, unsigned flags);

}  // namespace tracecup::graph

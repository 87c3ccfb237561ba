#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace tracecup::graphs {

// Notes all that a program can ask about the nodes and edges of a graph and of its child graphs,
// in words that are the same in every process.
void noteView(const std::string& label, cudaGraph_t graph);

}  // namespace tracecup::graphs

// Decides how an executable's nodes will be traced, around the program's call that makes it.
#pragma once

#include <atomic>

#include "graph/executable.h"

namespace tracecup::graph {

// Call if a function that changes graphs or executables could not be patched.
void noteUnpatchedGraphFunction();

class Instantiation {
 public:
  // Construct it just before the call.
  Instantiation(CUgraph source, unsigned long long flags);

  // Call once the call has succeeded. If this fails, the executable has been destroyed.
  CUresult disableStamps(CUgraphExec handle) const;
  // Call if either has failed. True if the graph has lost its stamps, so that another try may work.
  bool withdrawStamps();

  std::shared_ptr<Executable> finish(CUgraphExec handle);

 private:
  void embed();

  CUgraph source_;
  unsigned long long flags_;
  Nodes nodes_;
  std::optional<std::string> obstacle_;

  // For a graph that has stamps.
  std::unique_ptr<Topology> topology_;
  std::vector<Layout> layouts_;
  const model::Context* context_ = nullptr;
  bool hadStamps_ = false;
};

}  // namespace tracecup::graph

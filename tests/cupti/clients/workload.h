// The small program that each client's calls are replayed around.
#pragma once

#include "support/fixture.h"

class Workload {
 public:
  static constexpr size_t kCopyBytes = 4096;
  // Two kernels, `increment` and then `spin`, and a copy to pinned memory.
  static constexpr size_t kGraphNodes = 3;

  // One `spin`, through the runtime.
  static void launch();
  // From pageable memory.
  void upload() const;
  // As frameworks do, it keeps only the executable graph.
  void captureGraph();
  void launchGraph() const;
  static void synchronize();

  support::Workspace workspace;
  CUgraphExec executable = nullptr;
};

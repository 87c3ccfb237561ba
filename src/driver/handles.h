// Owners for the driver's objects that the library makes for itself.
#pragma once

#include <memory>

#include "driver/error.h"

namespace tracecup::driver {

struct Destroy {
  void operator()(CUgraph graph) const { cuGraphDestroy(graph); }
  void operator()(CUgraphExec executable) const { cuGraphExecDestroy(executable); }
  void operator()(CUevent event) const { cuEventDestroy(event); }
};

using OwnGraph = std::unique_ptr<CUgraph_st, Destroy>;
using OwnEvent = std::unique_ptr<CUevent_st, Destroy>;
using OwnExecutable = std::unique_ptr<CUgraphExec_st, Destroy>;

inline OwnGraph cloneGraph(CUgraph original) {
  CUgraph graph = nullptr;
  check(cuGraphClone(&graph, original));
  return OwnGraph(graph);
}

inline OwnExecutable instantiate(CUgraph graph, unsigned long long flags = 0) {
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, graph, flags));
  return OwnExecutable(executable);
}

}  // namespace tracecup::driver

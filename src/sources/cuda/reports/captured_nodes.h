#pragma once

#include "dispatch/api_call.h"
#include "driver/driver.h"
#include "graph/structure/types.h"

namespace tracecup::cuda {

// What the driver tells of a stream's capture. `graph` is null if there is none.
struct Capture {
  explicit Capture(CUstream stream) {
    CUstreamCaptureStatus status{};
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    driver::cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &nodes, &edges, &count);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) graph = nullptr;
    if (graph != nullptr) latest.assign(nodes, nodes + count);
  }

  CUgraph graph = nullptr;
  graph::Nodes latest;
};

// Makes the callbacks for the nodes that a driver call has added to a capture, if it has.
[[gnu::noinline]] void learnCapturedNodes(const dispatch::ApiCall& call, bool announces);

}  // namespace tracecup::cuda

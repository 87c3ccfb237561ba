// A module of its own, so that no other measure's kernels depend on a function of the driver's.
#include "bench/native/harness.h"
#include "bench/native/kernels.h"
#include "bench/native/wait_for.h"
#include "bench/native/while_graph.h"

namespace tracecup::bench {
namespace {

__global__ void endTurn(cudaGraphConditionalHandle condition, Loop loop, size_t* turnsTaken) {
  waitFor(loop.nanoseconds);
  cudaGraphSetConditional(condition, ++*turnsTaken % loop.turns != 0 ? 1 : 0);
}

}  // namespace

cudaGraph_t newWhileGraph(cudaStream_t stream, const Loop& loop) {
  size_t* turnsTaken = nullptr;
  check(cudaMalloc(&turnsTaken, sizeof *turnsTaken));
  check(cudaMemsetAsync(turnsTaken, 0, sizeof *turnsTaken, stream));
  check(cudaStreamSynchronize(stream));

  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams params{cudaGraphNodeTypeConditional};
  cudaConditionalNodeParams& conditional = params.conditional;
  check(cudaGraphCreate(&graph, 0));
  check(
      cudaGraphConditionalHandleCreate(&conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  conditional.type = cudaGraphCondTypeWhile;
  conditional.size = 1;
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));

  cudaGraph_t body = conditional.phGraph_out[0];
  check(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  for (size_t i = 1; i < loop.kernels; ++i) spin(stream, loop.nanoseconds);
  endTurn<<<1, 1, 0, stream>>>(conditional.handle, loop, turnsTaken);
  check(cudaStreamEndCapture(stream, &body));
  return graph;
}

}  // namespace tracecup::bench

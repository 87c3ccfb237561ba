// An executable graph, as frameworks use one: its graph is destroyed at once.
#pragma once

#include <cuda_runtime_api.h>

#include "bench/native/harness.h"

namespace tracecup::bench {

class Replay {
 public:
  // Takes the graph. The first launch, which uploads it, is made here.
  Replay(cudaGraph_t graph, cudaStream_t stream) : stream_(stream) {
    check(cudaGraphInstantiateWithFlags(&executable_, graph, 0));
    check(cudaGraphDestroy(graph));
    run();
  }
  ~Replay() { cudaGraphExecDestroy(executable_); }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void launch() const { check(cudaGraphLaunch(executable_, stream_)); }

  void run() const {
    launch();
    check(cudaStreamSynchronize(stream_));
  }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace tracecup::bench

// Builds graphs of probes.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "programs/graphs/session.h"

namespace tracecup::graphs {

// Its dynamic shared memory, modulo kTags, is its tag. So a record tells whose it is.
struct Kernel {
  uint32_t tag = 0;
  uint32_t us = 0;
  uint32_t blocks = 1;
  uint32_t threads = 32;
  size_t sharedBytes = 0;
  uint32_t amount = 1;
  bool triggers = false;
  bool depends = false;  // By a programmatic edge.
  Gate* gate = nullptr;
  Steering steering{};
};

// A kernel's parameters, as the runtime takes them.
class Call {
 public:
  explicit Call(const Kernel& kernel);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const cudaKernelNodeParams* params() const { return &params_; }
  void launch(cudaStream_t stream, cudaLaunchAttribute* attribute = nullptr) const;

 private:
  Probe probe_;
  void* argument_ = &probe_;
  cudaKernelNodeParams params_;
};

// Adds each node after the last. A copy is a branch from there.
class Chain {
 public:
  // Of a new graph, which it does not own.
  Chain();
  explicit Chain(cudaGraph_t graph) : graph_(graph) {}

  cudaGraph_t graph() const { return graph_; }
  cudaGraphNode_t last() const { return tail_.back(); }

  Chain& kernel(const Kernel& kernel);
  Chain& updatableKernel(const Kernel& kernel, cudaGraphDeviceNode_t* handle);
  Chain& copy(size_t bytes, void* to = gpu().target, const void* from = gpu().source);
  Chain& memset(size_t bytes, void* to = gpu().target);
  // Destroys the child's graph, once the node has a clone of it.
  Chain& child(const Chain& inner);
  Chain& join(const Chain& branch);
  void* allocate(size_t bytes);
  Chain& free(void* memory);

  // Each adds a kernel that sets the condition, and then the conditional node.
  // The condition counts the kernel's turns, modulo `period`. Returns the bodies.
  std::vector<Chain> choose(uint32_t tag, cudaGraphConditionalNodeType type, unsigned bodies,
                            uint32_t period);
  // The body ends with a kernel whose tag is one more. Returns the body.
  cudaGraph_t loop(uint32_t tag, uint32_t turns, const std::function<void(Chain&)>& fill);

 private:
  Chain& add(cudaGraphNodeParams& params);
  std::vector<Chain> conditional(uint32_t tag, Steering& steering,
                                 cudaGraphConditionalNodeType type, unsigned bodies);

  cudaGraph_t graph_ = nullptr;
  std::vector<cudaGraphNode_t> tail_;
};

struct Destroy {
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t executable) const { cudaGraphExecDestroy(executable); }
};
using Graph = std::unique_ptr<std::remove_pointer_t<cudaGraph_t>, Destroy>;
using Executable = std::unique_ptr<std::remove_pointer_t<cudaGraphExec_t>, Destroy>;

Executable instantiate(cudaGraph_t graph, unsigned flags = 0);
// Destroys the graph, as frameworks do.
Executable finish(const Chain& chain, unsigned flags = 0);

}  // namespace tracecup::graphs

#include "programs/graphs/chain.h"

namespace tracecup::graphs {
namespace {

constexpr uint32_t kSteeringUs = 4;

}  // namespace

Call::Call(const Kernel& kernel)
    : probe_{gpu().log,       kernel.tag,     kernel.amount, uint64_t{kernel.us} * 1000,
             kernel.triggers, kernel.depends, kernel.gate,   kernel.steering},
      params_{const_cast<void*>(kernel.steering.period != 0 ? steeringKernel() : probeKernel()),
              kernel.blocks, kernel.threads,
              static_cast<unsigned>(kernel.sharedBytes / kTags * kTags + kernel.tag), &argument_} {}

void Call::launch(cudaStream_t stream, cudaLaunchAttribute* attribute) const {
  const cudaLaunchConfig_t config{
      params_.gridDim, params_.blockDim, params_.sharedMemBytes,
      stream,          attribute,        attribute != nullptr ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, params_.func, params_.kernelParams));
}

Chain::Chain() { check(cudaGraphCreate(&graph_, 0)); }

Chain& Chain::add(cudaGraphNodeParams& params) {
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph_, tail_.data(), nullptr, tail_.size(), &params));
  tail_ = {node};
  return *this;
}

Chain& Chain::kernel(const Kernel& kernel) {
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddKernelNode(&node, graph_, tail_.data(), kernel.depends ? 0 : tail_.size(),
                               Call(kernel).params()));
  if (kernel.depends) {
    const cudaGraphEdgeData edge{cudaGraphKernelNodePortProgrammatic, 0,
                                 cudaGraphDependencyTypeProgrammatic};
    check(cudaGraphAddDependencies(graph_, tail_.data(), &node, &edge, 1));
  }
  tail_ = {node};
  return *this;
}

// By a capture, as that is the documented way to the handle.
Chain& Chain::updatableKernel(const Kernel& kernel, cudaGraphDeviceNode_t* handle) {
  cudaStream_t stream = gpu().side;
  check(cudaStreamBeginCaptureToGraph(stream, graph_, tail_.data(), nullptr, tail_.size(),
                                      cudaStreamCaptureModeGlobal));
  cudaLaunchAttribute attribute{cudaLaunchAttributeDeviceUpdatableKernelNode};
  attribute.val.deviceUpdatableKernelNode = {1, nullptr};
  Call(kernel).launch(stream, &attribute);
  *handle = attribute.val.deviceUpdatableKernelNode.devNode;
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, nullptr, &count));
  tail_.assign(nodes, nodes + count);
  check(cudaStreamEndCapture(stream, &graph_));
  if (*handle == nullptr) throw std::runtime_error("the device-updatable node has no handle");
  return *this;
}

Chain& Chain::copy(size_t bytes, void* to, const void* from) {
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddMemcpyNode1D(&node, graph_, tail_.data(), tail_.size(), to, from, bytes,
                                 cudaMemcpyDefault));
  tail_ = {node};
  return *this;
}

Chain& Chain::memset(size_t bytes, void* to) {
  cudaGraphNode_t node = nullptr;
  const cudaMemsetParams params{
      .dst = to, .value = 1, .elementSize = 1, .width = bytes, .height = 1};
  check(cudaGraphAddMemsetNode(&node, graph_, tail_.data(), tail_.size(), &params));
  tail_ = {node};
  return *this;
}

Chain& Chain::child(const Chain& inner) {
  const Graph original(inner.graph());
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddChildGraphNode(&node, graph_, tail_.data(), tail_.size(), original.get()));
  tail_ = {node};
  return *this;
}

Chain& Chain::join(const Chain& branch) {
  tail_.insert(tail_.end(), branch.tail_.begin(), branch.tail_.end());
  return *this;
}

void* Chain::allocate(size_t bytes) {
  cudaGraphNodeParams params{cudaGraphNodeTypeMemAlloc};
  params.alloc.poolProps.allocType = cudaMemAllocationTypePinned;
  params.alloc.poolProps.location = {cudaMemLocationTypeDevice, 0};
  params.alloc.bytesize = bytes;
  add(params);
  return params.alloc.dptr;
}

Chain& Chain::free(void* memory) {
  cudaGraphNodeParams params{cudaGraphNodeTypeMemFree};
  params.free.dptr = memory;
  return add(params);
}

std::vector<Chain> Chain::conditional(uint32_t tag, Steering& steering,
                                      cudaGraphConditionalNodeType type, unsigned bodies) {
  check(cudaGraphConditionalHandleCreate(&steering.handle, graph_, 0, 0));
  kernel({.tag = tag, .us = kSteeringUs, .steering = steering});
  cudaGraphNodeParams params{cudaGraphNodeTypeConditional};
  params.conditional = {steering.handle, type, bodies};
  add(params);
  return {params.conditional.phGraph_out, params.conditional.phGraph_out + bodies};
}

std::vector<Chain> Chain::choose(uint32_t tag, cudaGraphConditionalNodeType type, unsigned bodies,
                                 uint32_t period) {
  Steering steering{.period = period};
  return conditional(tag, steering, type, bodies);
}

cudaGraph_t Chain::loop(uint32_t tag, uint32_t turns, const std::function<void(Chain&)>& fill) {
  Steering entry{.period = 1, .first = 1};
  Chain body = conditional(tag, entry, cudaGraphCondTypeWhile, 1).front();
  fill(body);
  const Steering again{.handle = entry.handle, .period = turns, .isLoop = true};
  return body.kernel({.tag = tag + 1, .us = kSteeringUs, .steering = again}).graph();
}

Executable instantiate(cudaGraph_t graph, unsigned flags) {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, flags));
  return Executable(executable);
}

Executable finish(const Chain& chain, unsigned flags) {
  return instantiate(Graph(chain.graph()).get(), flags);
}

}  // namespace tracecup::graphs

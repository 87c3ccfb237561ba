// Small graphs on a workspace. Each kernel adds 1 to the first elements of its device memory.
#pragma once

#include <vector>

#include "support/workspace.h"

namespace support {

using Nodes = std::vector<CUgraphNode>;

// The grid's width tells a kernel's records from the others'.
inline CUDA_KERNEL_NODE_PARAMS incrementParams(Workspace& w, unsigned width) {
  return {w.incrementKernel, width, 1, 1, 32, 1, 1, 0, w.arguments(), nullptr, nullptr, nullptr};
}

inline CUDA_MEMSET_NODE_PARAMS fillParams(const Workspace& w, size_t bytes) {
  return {w.device + Workspace::kBytes / 2, 0, 7, 1, bytes, 1};
}

inline CUDA_MEMCPY3D downloadParams(const Workspace& w, size_t bytes) {
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = w.device;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = w.pinned;
  copy.WidthInBytes = bytes;
  copy.Height = copy.Depth = 1;
  return copy;
}

struct Graph {
  explicit Graph(Workspace& workspace) : w(workspace) { check(cuGraphCreate(&handle, 0)); }
  Graph(Workspace& workspace, CUgraph existing) : w(workspace), handle(existing) {}

  CUgraphNode kernel(unsigned width, const Nodes& after = {}) const {
    const CUDA_KERNEL_NODE_PARAMS params = incrementParams(w, width);
    return add(cuGraphAddKernelNode, after, &params);
  }
  CUgraphNode spin(uint64_t nanoseconds, const Nodes& after = {}, unsigned blocks = 1) const {
    CUdeviceptr noSpan = 0;
    std::array<void*, 2> arguments{&noSpan, &nanoseconds};
    CUDA_KERNEL_NODE_PARAMS params = incrementParams(w, blocks);
    params.func = w.spinKernel;
    params.kernelParams = arguments.data();
    return add(cuGraphAddKernelNode, after, &params);
  }
  CUgraphNode fill(size_t bytes, const Nodes& after = {}) const {
    const CUDA_MEMSET_NODE_PARAMS params = fillParams(w, bytes);
    return add(cuGraphAddMemsetNode, after, &params, w.context);
  }
  CUgraphNode download(size_t bytes, const Nodes& after = {}) const {
    const CUDA_MEMCPY3D params = downloadParams(w, bytes);
    return add(cuGraphAddMemcpyNode, after, &params, w.context);
  }
  CUgraphNode empty(const Nodes& after = {}) const { return add(cuGraphAddEmptyNode, after); }
  CUgraphNode child(const Graph& graph, const Nodes& after = {}) const {
    return add(cuGraphAddChildGraphNode, after, graph.handle);
  }

  CUgraphNode general(CUgraphNodeParams& params, const Nodes& after = {}) const {
    CUgraphNode node = nullptr;
    check(cuGraphAddNode(&node, handle, after.data(), nullptr, after.size(), &params));
    return node;
  }

  CUgraphExec instantiate() const {
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiateWithFlags(&executable, handle, 0));
    return executable;
  }

  template <typename Add, typename... Arguments>
  CUgraphNode add(Add function, const Nodes& after, Arguments... arguments) const {
    CUgraphNode node = nullptr;
    check(function(&node, handle, after.data(), after.size(), arguments...));
    return node;
  }

  Workspace& w;
  CUgraph handle = nullptr;
};

inline Nodes nodesOf(CUgraph graph) {
  size_t count = 0;
  check(cuGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  if (count != 0) check(cuGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

inline CUgraph graphOf(CUgraphNode childNode) {
  CUgraph graph = nullptr;
  check(cuGraphChildGraphNodeGetGraph(childNode, &graph));
  return graph;
}

inline CUresult update(CUgraphExec executable, const Graph& graph) {
  CUgraphExecUpdateResultInfo result{};
  return cuGraphExecUpdate(executable, graph.handle, &result);
}

}  // namespace support

#include "graph/structure/node_params.h"

#include <algorithm>
#include <cstring>

#include "driver/error.h"
#include "model/function.h"

namespace tracecup::graph {
namespace {

using driver::check;

CUlaunchAttribute attributeOf(CUgraphNode node, CUlaunchAttributeID id) {
  CUlaunchAttribute attribute{id, {}, {}};
  driver::cuGraphKernelNodeGetAttribute(node, id, &attribute.value);
  return attribute;
}

KernelParams kernelParamsOf(CUgraphNode node) {
  KernelParams kernel{
      .attributes = {attributeOf(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE),
                     attributeOf(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
                     attributeOf(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)},
      .priority = attributeOf(node, CU_LAUNCH_ATTRIBUTE_PRIORITY).value.priority};
  check(driver::cuGraphKernelNodeGetParams(node, &kernel.launch));
  kernel.launch.kernelParams = kernel.launch.extra = nullptr;
  if (kernel.launch.ctx == nullptr) driver::cuCtxGetCurrent(&kernel.launch.ctx);
  return kernel;
}

}  // namespace

const model::Context* KernelParams::context() const { return model::contextOf(launch.ctx); }

timing::Footprint KernelParams::footprint() const {
  const model::Function& function = model::functionOf(model::functionOf(launch), *context());
  const auto& cluster = attributes[kCluster].value.clusterDim;
  timing::Footprint footprint{uint64_t{launch.gridDimX} * launch.gridDimY * launch.gridDimZ,
                              launch.blockDimX * launch.blockDimY * launch.blockDimZ,
                              static_cast<uint32_t>(function.registers),
                              launch.sharedMemBytes + function.staticSharedBytes};
  footprint.together =
      std::max({cluster.x * cluster.y * cluster.z,
                function.cluster[0] * function.cluster[1] * function.cluster[2], 1U});
  return footprint;
}

NodeParams paramsOf(CUgraphNode node, CUgraphNodeType type) {
  NodeParams params;
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) params = kernelParamsOf(node);
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY)
    check(driver::cuGraphMemcpyNodeGetParams(node, &params.emplace<CUDA_MEMCPY3D>()));
  if (type == CU_GRAPH_NODE_TYPE_MEMSET)
    check(driver::cuGraphMemsetNodeGetParams(node, &params.emplace<CUDA_MEMSET_NODE_PARAMS>()));
  return params;
}

uint64_t bytesOf(const NodeParams& params) {
  if (const auto* copy = std::get_if<CUDA_MEMCPY3D>(&params))
    return copy->WidthInBytes * std::max<size_t>(copy->Height, 1) *
           std::max<size_t>(copy->Depth, 1);
  const auto* fill = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&params);
  return fill != nullptr ? fill->width * fill->elementSize * std::max<size_t>(fill->height, 1) : 0;
}

// Each newer struct for a type of node starts with the older one.
void applyChange(NodeParams& params, const CUgraphNodeParams& change) {
  if (auto* kernel = std::get_if<KernelParams>(&params)) {
    CUcontext context = kernel->launch.ctx;
    std::memcpy(&kernel->launch, &change.kernel, sizeof kernel->launch);
    kernel->launch.kernelParams = kernel->launch.extra = nullptr;
    kernel->launch.ctx = context;
  } else if (auto* fill = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&params)) {
    std::memcpy(fill, &change.memset, sizeof *fill);
  } else if (auto* copy = std::get_if<CUDA_MEMCPY3D>(&params)) {
    *copy = change.memcpy.copyParams;
  }
}

}  // namespace tracecup::graph

#include "graph/structure/node_params.h"

#include <algorithm>
#include <cstring>

#include "base/text/format.h"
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

// Sets `params` if it is a batch of copies.
void takeBatch([[maybe_unused]] NodeParams& params,
               [[maybe_unused]] const CUgraphNodeParams& node) {
#if TRACECUP_HAS_NEWEST_CUPTI
  if (node.type == CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH)
    params = batchOf({node.fabricCpyBatch.opList, node.fabricCpyBatch.numOps});
  if (node.type != CU_GRAPH_NODE_TYPE_MEMCPY_BATCH) return;
  const auto& batch = node.memcpyBatch;
  auto& parts = params.emplace<BatchParams>().parts;
  for (size_t i = 0; i < batch.count; ++i)
    parts.push_back({batch.srcs[i], batch.dsts[i], batch.sizes[i]});
#endif
}

NodeParams newerParamsOf([[maybe_unused]] CUgraphNode node, CUgraphNodeType type) {
#if TRACECUP_HAS_NEWEST_CUPTI
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY_BATCH || type == CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH) {
    CUgraphNodeParams given{};
    check(driver::cuGraphNodeGetParams(node, &given));
    NodeParams params;
    takeBatch(params, given);
    return params;
  }
#endif
  // Nothing says what stamps or a copy would do to it.
  throw std::runtime_error(
      formatted("tracecup does not know its nodes of type {}", static_cast<int>(type)));
}

}  // namespace

#if TRACECUP_HAS_NEWEST_CUPTI
BatchParams batchOf(std::span<const CUDA_FABRIC_COPY_BATCH_OP> operations) {
  const auto addressOf = [](const CUfabricCpyOperand& side) {
    return side.type == CU_FABRIC_COPY_OPERAND_TYPE_POINTER ? side.op.ptr.ptr : 0;
  };
  BatchParams batch;
  for (const auto& each : operations)
    batch.parts.push_back({addressOf(each.src), addressOf(each.dst), each.size});
  return batch;
}
#endif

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
  if (type > CU_GRAPH_NODE_TYPE_CONDITIONAL) return newerParamsOf(node, type);
  NodeParams params;
  if (type == CU_GRAPH_NODE_TYPE_HOST) params = HostParams{};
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
  if (const auto* batch = std::get_if<BatchParams>(&params)) {
    uint64_t bytes = 0;
    for (const BatchParams::Part& part : batch->parts) bytes += part.bytes;
    return bytes;
  }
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
  } else {
    takeBatch(params, change);
  }
}

}  // namespace tracecup::graph

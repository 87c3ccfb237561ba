#include "intercept/node_record.h"

#include <optional>

#include "driver/error.h"
#include "intercept/copy_record.h"
#include "intercept/kernel_record.h"
#include "intercept/memset_record.h"
#include "model/graph_shape.h"

namespace tracecup::intercept {
namespace {

using driver::check;

CUlaunchAttribute attributeOf(CUgraphNode node, CUlaunchAttributeID id) {
  CUlaunchAttribute attribute{id, {}, {}};
  driver::cuGraphKernelNodeGetAttribute(node, id, &attribute.value);
  return attribute;
}

activity::GpuRecord kernelNodeRecord(CUgraphNode node, const model::Context& context) {
  CUDA_KERNEL_NODE_PARAMS params{};
  check(driver::cuGraphKernelNodeGetParams(node, &params));
  const model::Context* own = model::contextOf(params.ctx);
  if (own != nullptr && own->device != context.device)
    throw std::runtime_error("it has kernels on another device than its stream");

  const std::array attributes{
      attributeOf(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE),
      attributeOf(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
      attributeOf(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)};
  const bool setsCluster = attributes.back().value.clusterDim.x != 0;
  Launch launch = launchOf(model::functionOf(params), params);
  launch.attributes = std::span(attributes).first(attributes.size() - (setsCluster ? 0 : 1));
  return kernelRecord(launch, context);
}

activity::GpuRecord copyNodeRecord(CUgraphNode node) {
  CUDA_MEMCPY3D params{};
  check(driver::cuGraphMemcpyNodeGetParams(node, &params));
  return copyRecord(pitchedCopy(params), true);
}

activity::GpuRecord memsetNodeRecord(CUgraphNode node) {
  CUDA_MEMSET_NODE_PARAMS params{};
  check(driver::cuGraphMemsetNodeGetParams(node, &params));
  // NVIDIA's library gives no kind of memory here, and clients name the operation after it.
  return memsetRecord(params.value, params.elementSize * params.width * params.height,
                      CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN, true);
}

std::optional<activity::GpuRecord> withoutIds(CUgraphNode node, const model::Context& context) {
  switch (model::typeOf(node)) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernelNodeRecord(node, context);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copyNodeRecord(node);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return memsetNodeRecord(node);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::shared_ptr<const activity::GpuRecord> nodeRecord(CUgraphNode node, uint64_t nodeId,
                                                      const model::Context& context) {
  std::optional<activity::GpuRecord> record = withoutIds(node, context);
  if (!record) return nullptr;
  record->visit([&](auto& typed) {
    typed.graphId = static_cast<uint32_t>(nodeId >> 32U);
    if constexpr (requires { typed.graphNodeId; }) typed.graphNodeId = nodeId;
  });
  return std::make_shared<activity::GpuRecord>(*record);
}

}  // namespace tracecup::intercept

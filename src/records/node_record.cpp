#include "records/node_record.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "base/thread_identity.h"
#include "graph/structure/node_stacks.h"
#include "records/copy_record.h"
#include "records/kernel_record.h"
#include "records/memset_record.h"

namespace tracecup::records {
namespace {

GpuRecord kernelNodeRecord(const graph::KernelParams& kernel, const model::Context& context) {
  if (const model::Context* own = kernel.context(); own != nullptr && own->device != context.device)
    throw std::runtime_error("it has kernels on another device than its stream");
  const auto& attributes = kernel.attributes;
  const bool setsCluster = attributes[graph::KernelParams::kCluster].value.clusterDim.x != 0;
  Launch launch = launchOf(model::functionOf(kernel.launch), kernel.launch);
  launch.attributes = std::span(attributes).first(attributes.size() - (setsCluster ? 0 : 1));
  launch.priority = kernel.priority;
  return kernelRecord(launch, context);
}

// A graph's own allocations have no memory behind them until it is launched.
GpuRecord copyNodeRecord(const CUDA_MEMCPY3D& params, const model::Context& context) {
  Copy copy = pitchedCopy(params);
  const auto correct = [&](model::Memory& memory, CUmemorytype type) {
    if (memory.isPageable() && type == CU_MEMORYTYPE_DEVICE)
      memory = {CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, context.device};
  };
  correct(copy.source, params.srcMemoryType);
  correct(copy.destination, params.dstMemoryType);
  return copyRecord(copy, true);
}

// A node has one pair of times, so it has one record.
std::optional<GpuRecord> batchNodeRecord(const graph::BatchParams& batch) {
  if (batch.parts.empty()) return std::nullopt;
  Copy whole = copyOf(batch.parts[0]);
  const bool areAlike = std::ranges::all_of(
      batch.parts, [&](const auto& part) { return copyOf(part).isLike(whole); });
  if (!areAlike) whole.source = whole.destination = {CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN};
  whole.bytes = graph::bytesOf(batch);
  whole.count = batch.parts.size();
  GpuRecord record = copyRecord(whole, true);
  if (!areAlike) record.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN;
  return record;
}

std::optional<GpuRecord> withoutIds(const graph::NodeParams& params,
                                    const model::Context& context) {
  if (const auto* kernel = std::get_if<graph::KernelParams>(&params))
    return kernelNodeRecord(*kernel, context);
  if (const auto* copy = std::get_if<CUDA_MEMCPY3D>(&params)) return copyNodeRecord(*copy, context);
  if (const auto* batch = std::get_if<graph::BatchParams>(&params)) return batchNodeRecord(*batch);
#if TRACECUP_HAS_NEWEST_CUPTI
  if (std::holds_alternative<graph::HostParams>(params))
    return GpuRecord{
        .hostNode{.kind = kHostNodeKind, .processId = ThreadIdentity::current().processId}};
#endif
  const auto* fill = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&params);
  if (fill == nullptr) return std::nullopt;
  // NVIDIA's library gives no kind of memory here, and clients name the operation after it.
  return memsetRecord(fill->value, fill->elementSize * fill->width * fill->height,
                      CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN, true);
}

}  // namespace

void NodeRecordCache::describe(size_t index, graph::NodeIds ids, const graph::NodeParams& params,
                               const model::Context& context) {
  shared_.reset();
  latest_.resize(std::max(latest_.size(), index + 1));
  latest_[index].reset();
  std::optional<GpuRecord> record = withoutIds(params, context);
  if (!record) return;
  record->visit([&](auto& typed) {
    typed.graphId = static_cast<uint32_t>(ids.own >> 32U);
    TRACECUP_SET_FIELD(typed, graphNodeId, ids.own);
    TRACECUP_SET_FIELD(typed, sourceGraphId, static_cast<uint32_t>(ids.source >> 32U));
    TRACECUP_SET_FIELD(typed, sourceGraphNodeId, ids.source);
  });
  latest_[index] =
      std::make_shared<NodeRecord>(NodeRecord{*record, graph::stackOfNode(ids.source)});
}

std::shared_ptr<const NodeRecords> NodeRecordCache::share() {
  if (!shared_) shared_ = std::make_shared<NodeRecords>(latest_);
  return shared_;
}

}  // namespace tracecup::records

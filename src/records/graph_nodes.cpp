#include "records/graph_nodes.h"

#include <algorithm>

namespace tracecup::records {
namespace {

graph::NodeWork workOf(const NodeRecord* node) {
  if (node == nullptr) return {};
  const GpuRecord* record = &node->record;
  if (record->common.kind == kHostNodeKind) return {.isOnHost = true};
  switch (record->common.kind) {
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return {.bytes = record->fill.bytes};
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return {.bytes = record->copy.bytes,
              .usesBus = record->copy.copyKind != CUPTI_ACTIVITY_MEMCPY_KIND_DTOD};
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return {.bytes = record->peerCopy.bytes, .usesBus = true};
    default:
      break;
  }
  const KernelRecord& kernel = record->kernel;
  return {{uint64_t{1} * kernel.gridX * kernel.gridY * kernel.gridZ,
           static_cast<uint32_t>(kernel.blockX * kernel.blockY * kernel.blockZ),
           kernel.registersPerThread,
           static_cast<uint32_t>(kernel.staticSharedMemory + kernel.dynamicSharedMemory),
           std::max(kernel.clusterX * kernel.clusterY * kernel.clusterZ, 1U)}};
}

}  // namespace

GpuRecord kernelRecordOf(const GraphRecord& launch, const char* name) {
  GpuRecord record{.kernel{}};
  KernelRecord& kernel = record.kernel;
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.name = name;
  kernel.deviceId = launch.deviceId;
  kernel.contextId = launch.contextId;
  kernel.streamId = launch.streamId;
  kernel.correlationId = launch.correlationId;
  // Clients divide by these.
  kernel.gridX = kernel.gridY = kernel.gridZ = kernel.blockX = kernel.blockY = kernel.blockZ = 1;
  return record;
}

std::optional<GpuRecord> GraphNodes::recordAt(uint32_t place, const GraphRecord& launch,
                                              bool inLane) const {
  const graph::Plan::Work& work = run->plan().work[place];
  if ((*records)[work.index] == nullptr) return std::nullopt;
  GpuRecord record = (*records)[work.index]->record;
  record.visit([&](auto& typed) {
    typed.deviceId = launch.deviceId;
    typed.contextId = launch.contextId;
    typed.streamId = streamOfLane(launch.streamId, inLane ? work.lane : 0);
    typed.correlationId = launch.correlationId;
  });
  return record;
}

void GraphNodes::read(const timing::Operation& launch) {
  std::vector<graph::NodeWork> work;
  work.reserve(run->plan().work.size());
  for (const graph::Plan::Work& each : run->plan().work)
    work.push_back(workOf((*records)[each.index].get()));
  times = run->read(launch, work);
}

uint64_t GraphNodes::lostRecords(const Choice& choice) const {
  uint64_t count = 0;
  for (size_t place = 0; times && place < times->lost.size(); ++place) {
    const auto& node = (*records)[run->plan().work[place].index];
    if (node && choice.kindFor(node->record.common.kind) != CUPTI_ACTIVITY_KIND_INVALID)
      count += times->lost[place];
  }
  return count;
}

}  // namespace tracecup::records

#include "describe.h"

#include <pthread.h>
#include <unistd.h>

#include <map>

#include "parts.h"

namespace conformance {
namespace {

std::map<std::string, std::map<uint64_t, size_t>> labels;

template <typename Record>
std::string place(const Record& r, const Window& window) {
  return text("{} device={} {} {}{}{}", label("#", r.correlationId), r.deviceId,
              label("context", r.contextId), label("stream", r.streamId),
              describeNode(r.graphId, r.graphNodeId), times(r.start, r.end, window));
}

std::string newerFields(const CUpti_ActivityKernel10& r) {
#if TRACECUP_HAS_NEWEST_CUPTI
  if (describesPriority)
    return text(" priority={}", reinterpret_cast<const CUpti_ActivityKernel11&>(r).priority);
#endif
  if (!describesLimits) return "";
  const uint32_t active = TRACECUP_FIELD_OR(r, maxActiveClusters, 0);
  return text(" clusters={}/{}", TRACECUP_FIELD_OR(r, maxPotentialClusterSize, 0),
              active != 0 && active == subject ? "subject" : std::to_string(active));
}

std::string kernel(const CUpti_ActivityKernel10& r, const Window& window) {
  return text(
             "kernel(kind {}) {} {} grid={}x{}x{} block={}x{}x{} registers={} shared={}+{} "
             "local={} "
             "type={} cluster={}x{}x{} carveout={}/{} limit={} cache={} completed={} graph={}",
             r.kind, r.name, place(r, window), r.gridX, r.gridY, r.gridZ, r.blockX, r.blockY,
             r.blockZ, r.registersPerThread > 0 ? "some" : "none", r.staticSharedMemory,
             r.dynamicSharedMemory, r.localMemoryPerThread, r.launchType, r.clusterX, r.clusterY,
             r.clusterZ, r.isSharedMemoryCarveoutRequested, r.sharedMemoryCarveoutRequested,
             r.shmemLimitConfig, r.cacheConfig.config.requested,
             r.completed == r.end ? "end" : "other", r.graphId != 0 ? 1 : 0) +
         text(" partitioned={}/{} channel={} queued={}", r.partitionedGlobalCacheRequested,
              r.partitionedGlobalCacheExecuted, r.channelType, r.queued) +
         newerFields(r);
}

std::string copy(const CUpti_ActivityMemcpy6& r, const Window& window) {
  return text("copy {} direction={} from={} to={} flags={} bytes={} count={} runtime={}",
              place(r, window), r.copyKind, r.srcKind, r.dstKind, r.flags, r.bytes,
              TRACECUP_FIELD_OR(r, copyCount, 0), r.runtimeCorrelationId);
}

std::string fill(const CUpti_ActivityMemset4& r, const Window& window) {
  return text("memset {} value={:#x} memory={} flags={} bytes={}", place(r, window), r.value,
              r.memoryKind, r.flags, r.bytes);
}

std::string call(const CUpti_ActivityAPI& r, const Window& window) {
  const char* name = nullptr;
  const bool isDriver = r.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  cuptiGetCallbackName(isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, r.cbid,
                       &name);
  const bool isHere = r.processId == static_cast<uint32_t>(getpid()) &&
                      r.threadId == static_cast<uint32_t>(pthread_self());
  return text("call {} {} result={}{}{}", name, label("#", r.correlationId), r.returnValue,
              isHere ? "" : " OTHER THREAD", times(r.start, r.end, window));
}

std::string apiCallback(const CUpti_CallbackData& data) {
  const bool isEnter = data.callbackSite == CUPTI_API_ENTER;
  std::string line = text("{}{} {} {}", isEnter ? ">" : "<", data.functionName,
                          label("#", data.correlationId), label("context", data.contextUid));
  if (std::string_view(data.functionName).find("Launch") != std::string_view::npos &&
      std::string_view(data.functionName).find("Graph") == std::string_view::npos) {
    line += text(" symbol={}", data.symbolName != nullptr ? data.symbolName : "none");
  }
  if (isEnter) *data.correlationData = ~uint64_t{data.correlationId};
  if (*data.correlationData != ~uint64_t{data.correlationId}) line += " LOST DATA";
  return isEnter ? line
                 : line + text(" result={}", *static_cast<const int*>(data.functionReturnValue));
}

}  // namespace

std::string label(const char* family, uint64_t id) {
  if (id == 0 || id == UINT32_MAX) return text("{}-{}", family, id == 0 ? "zero" : "invalid");
  auto& known = labels[family];
  return text("{}{}", family, known.try_emplace(id, known.size() + 1).first->second);
}

bool hasLabel(const char* family, uint64_t id) { return labels[family].contains(id); }

void forgetLabels(const char* family) { labels.erase(family); }

uint32_t correlationIdOf(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return as<CUpti_ActivityKernel10>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return as<CUpti_ActivityMemcpy6>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return as<CUpti_ActivityMemset4>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return as<CUpti_ActivityAPI>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
      return as<CUpti_ActivityExternalCorrelation>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_STREAM:
      return as<CUpti_ActivityStream>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return as<CUpti_ActivitySynchronization2>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return as<CUpti_ActivityCudaEvent2>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return as<CUpti_ActivityMemory4>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return as<CUpti_ActivityMemoryPool3>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return as<CUpti_ActivityGraphTrace2>(record).correlationId;
    case CUPTI_ACTIVITY_KIND_JIT:
      return as<CUpti_ActivityJit>(record).correlationId;
    default:
      return 0;
  }
}

uint64_t nodeIdOf(const CUpti_Activity& record) {
  const bool isKernel = record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return isKernel ? as<CUpti_ActivityKernel10>(record).graphNodeId : 0;
}

std::string describeRecord(const CUpti_Activity& record, const Window& window) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return kernel(as<CUpti_ActivityKernel10>(record), window);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return copy(as<CUpti_ActivityMemcpy6>(record), window);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return fill(as<CUpti_ActivityMemset4>(record), window);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return call(as<CUpti_ActivityAPI>(record), window);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: {
      const auto& r = as<CUpti_ActivityExternalCorrelation>(record);
      return text("external {} kind={} id={}", label("#", r.correlationId), r.externalKind,
                  r.externalId);
    }
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return describeDevice(as<CUpti_ActivityDevice5>(record));
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      return describeContext(as<CUpti_ActivityContext3>(record));
    case CUPTI_ACTIVITY_KIND_STREAM:
      return describeStream(as<CUpti_ActivityStream>(record));
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return describeWait(as<CUpti_ActivitySynchronization2>(record), window);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return describeEvent(as<CUpti_ActivityCudaEvent2>(record));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return describeMemory(as<CUpti_ActivityMemory4>(record), window);
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return describePool(as<CUpti_ActivityMemoryPool3>(record), window);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return describeGraphTrace(as<CUpti_ActivityGraphTrace2>(record), window);
    case CUPTI_ACTIVITY_KIND_MARKER:
      return describeMarker(as<CUpti_ActivityMarker2>(record), window);
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:
      return describeMarkerData(as<CUpti_ActivityMarkerData2>(record));
    case CUPTI_ACTIVITY_KIND_NAME:
      return describeName(as<CUpti_ActivityName>(record));
    default:
      return describeRare(record, window);
  }
}

std::string describeCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    return apiCallback(*static_cast<const CUpti_CallbackData*>(data));
  }
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    return describeResource(id, *static_cast<const CUpti_ResourceData*>(data));
  }
  if (domain == CUPTI_CB_DOMAIN_SYNCHRONIZE) {
    return describeSynchronized(id, *static_cast<const CUpti_SynchronizeData*>(data));
  }
  if (domain == CUPTI_CB_DOMAIN_NVTX)
    return describeNvtxCall(id, *static_cast<const CUpti_NvtxData*>(data));
  return text("callback {} of domain {}", id, domain);
}

}  // namespace conformance

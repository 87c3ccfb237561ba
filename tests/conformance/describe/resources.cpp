#include <cstring>

#include "parts.h"

namespace conformance {
namespace {

const char* someOrNone(uint64_t value) { return value != 0 ? "some" : "none"; }

const char* handle(uint64_t value) {
  if (value == subject) return "subject";
  return value != 0 ? "other" : "none";
}

const char* cubinOf(const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr) return module.cubinSize == 0 ? "none" : "BAD SIZE";
  return module.cubinSize > 64 && std::memcmp(module.pCubin, "\177ELF", 4) == 0 ? "elf" : "other";
}

}  // namespace

std::string describeContext(const CUpti_ActivityContext3& r) {
  const int isGreen = TRACECUP_FIELD_OR(r, isGreenContext, 0);
  const std::string own = label("context", r.contextId);
  return text("new {} device={} api={} null={} parent={} green={} multiprocessors={} cig={}", own,
              r.deviceId, r.computeApiKind, label("stream", r.nullStreamId),
              label("context", TRACECUP_FIELD_OR(r, parentContextId, 0)), isGreen,
              isGreen != 0 ? TRACECUP_FIELD_OR(r, numMultiprocessors, 0) : 0,
              TRACECUP_FIELD_OR(r, cigMode, 0));
}

// A scenario gives the streams that it creates their labels. The others are the driver's own.
std::string describeStream(const CUpti_ActivityStream& r) {
  const bool isPrograms =
      r.flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL || hasLabel("stream", r.streamId);
  return text("new {} {} {} priority={} flag={}",
              isPrograms ? label("stream", r.streamId) : "internal stream",
              label("#", r.correlationId), label("context", r.contextId),
              static_cast<int>(r.priority), r.flag);
}

std::string describeWait(const CUpti_ActivitySynchronization2& r, const Window& window) {
  return text("wait {} type={} {} {} {} {} result={}{}", label("#", r.correlationId), r.type,
              label("context", r.contextId), label("stream", r.streamId),
              label("event", r.cudaEventId),
              label("recording", TRACECUP_FIELD_OR(r, cudaEventSyncId, 0)),
              TRACECUP_FIELD_OR(r, returnValue, 0), times(r.start, r.end, window));
}

std::string describeEvent(const CUpti_ActivityCudaEvent2& r) {
  return text("recorded {} device={} {} {} {} {} time={}", label("#", r.correlationId),
              TRACECUP_FIELD_OR(r, deviceId, 0), label("context", r.contextId),
              label("stream", r.streamId), label("event", r.eventId),
              label("recording", TRACECUP_FIELD_OR(r, cudaEventSyncId, 0)),
              TRACECUP_FIELD_OR(r, deviceTimestamp, 0) != 0 ? "set" : "0");
}

std::string describeMemory(const CUpti_ActivityMemory4& r, const Window& window) {
  const auto& pool = r.memoryPoolConfig;
  return text(
             "memory {} operation={} kind={} address={} bytes={} device={} {} {} async={} name={} "
             "pc={} source={}",
             label("#", r.correlationId), r.memoryOperationType, r.memoryKind, handle(r.address),
             r.bytes, r.deviceId, label("context", r.contextId), label("stream", r.streamId),
             r.isAsync, orNone(r.name), someOrNone(r.PC),
             TRACECUP_FIELD_OR(r, source, nullptr) != nullptr ? "some" : "none") +
         text(" {} type={} threshold={} size={} used={}{}", label("pool", pool.address),
              pool.memoryPoolType, pool.releaseThreshold, someOrNone(pool.pool.size),
              pool.utilizedSize, times(r.timestamp, r.timestamp, window));
}

std::string describePool(const CUpti_ActivityMemoryPool3& r, const Window& window) {
  return text(
      "{} {} operation={} type={} device={} keep={} threshold={} size={} used={} managed={}{}",
      label("pool", r.address), label("#", r.correlationId), r.memoryPoolOperationType,
      r.memoryPoolType, r.deviceId, r.minBytesToKeep, r.releaseThreshold, someOrNone(r.size),
      r.utilizedSize, TRACECUP_FIELD_OR(r, isManagedPool, 0),
      times(r.timestamp, r.timestamp, window));
}

std::string describeResource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  // The header does not say what else is set when the driver has started.
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) return "driver started";
  std::string line = text("resource {} context={}", id, data.context != nullptr ? "set" : "none");
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED || id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    line += text(" {} cubin={}", label("module", module.moduleId), cubinOf(module));
  }
  if (id >= CUPTI_CBID_RESOURCE_GRAPH_CREATED && id != CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED)
    line += describeGraphData(*static_cast<const CUpti_GraphData*>(data.resourceDescriptor));
  return line;
}

std::string describeSynchronized(CUpti_CallbackId id, const CUpti_SynchronizeData& data) {
  uint32_t context = 0;
  uint32_t stream = 0;
  cuptiGetContextId(data.context, &context);
  if (id == CUPTI_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED)
    cuptiGetStreamId(data.context, data.stream, &stream);
  return text("synchronized {} {} {}", id, label("context", context), label("stream", stream));
}

}  // namespace conformance

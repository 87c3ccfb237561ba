#include "recorder/events/translator.h"

#include <tracecup/tracecup.h>

#include <fstream>
#include <utility>

#include "recorder/events/record_access.h"
#include "recorder/events/record_text.h"
#include "tables/effects.h"

namespace tracecup::recorder {
namespace {

using trace::Category;
using trace::Event;
using trace::Number;

// Between samples that follow each other, from reading two clocks.
constexpr uint64_t kLongestSampleGap = 200'000;
constexpr uint64_t kShortestBufferRequest = 50'000;

std::optional<trace::Payload> payloadOf(const CUpti_ActivityMarkerData& record) {
  const CUpti_MetricValue& value = record.payload;
  if (record.payloadKind == CUPTI_METRIC_VALUE_KIND_INT64) return value.metricValueInt64;
  if (record.payloadKind == CUPTI_METRIC_VALUE_KIND_DOUBLE) return value.metricValueDouble;
  // A record without a payload looks like one with an unsigned 0.
  if (value.metricValueUint64 == 0) return std::nullopt;
  return value.metricValueUint64;
}

void addAttributes(const CUpti_ActivityMarkerData& record, Range* range) {
  if (range == nullptr) return;
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_COLOR_ARGB) != 0) range->color = record.color;
  range->category = record.category;
  range->payload = payloadOf(record);
}

}  // namespace

void Translator::addOwnRecord(const CUpti_Activity& record) {
  const auto kind = static_cast<uint32_t>(record.kind);
  const auto& stack = as<TracecupStackRecord>(record);
  if (kind == TRACECUP_ACTIVITY_KIND_CALL_STACK) callStacks_[stack.correlationId] = stack.stack;
  if (kind == TRACECUP_ACTIVITY_KIND_WORK_STACK) workStack_ = stack;
  if (kind == TRACECUP_ACTIVITY_KIND_STACK_SAMPLE) addSample(as<TracecupStackSample>(record));
  if (kind == TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS) {
    const auto& payloads = as<TracecupNvtxPayloads>(record);
    ranges_.addData(payloads.markerId, reinterpret_cast<const char*>(&payloads + 1));
  }
}

void Translator::addSample(const TracecupStackSample& record) {
  TracecupStackSample& run = unwrittenSamples_[record.threadId];
  if (record.end <= run.end) return;
  if (record.stack != run.stack || record.start > run.end + kLongestSampleGap) {
    writeSample(run);
    const uint64_t start = std::max(record.start, run.end);
    run = record;
    run.start = start;
  }
  run.end = record.end;
}

void Translator::writeSample(TracecupStackSample& run) {
  if (run.start == run.end) return;
  Event event{Category::kSample, "", std::exchange(run.start, run.end), run.end};
  event.numbers.set(Number::kThread, run.threadId);
  sites_.describe(event, run.stack);
  event.name = event.site;
  writer_.add(event);
}

void Translator::writeSamples(uint64_t before) {
  for (auto& [thread, run] : unwrittenSamples_) {
    if (run.start < before) writeSample(run);
  }
  std::erase_if(unwrittenSamples_, [&](const auto& each) { return each.second.end < before; });
}

void Translator::addMemory(const CUpti_ActivityMemory3& record) {
  Event event{Category::kMemory, "", record.timestamp};
  const bool allocates =
      record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
  event.operation =
      allocates ? trace::MemoryOperation::kAllocation : trace::MemoryOperation::kRelease;
  event.name = wordFor(*event.operation);
  event.destinationMemory = fromCupti<trace::MemoryKind>(record.memoryKind);
  event.numbers.set(Number::kCorrelation, record.correlationId);
  event.numbers.set(Number::kDevice, record.deviceId);
  event.numbers.set(Number::kAddress, record.address);
  event.numbers.set(Number::kBytes, record.bytes);
  if (const auto stack = callStacks_.find(record.correlationId); stack != callStacks_.end())
    sites_.describe(event, stack->second);
  writer_.add(event);
  devices_.addMemory(event);
}

void Translator::addOsCall(const os::Call& call) {
  nameThreadOnce(call.thread);
  Event event{Category::kOsCall, call.function, call.start, call.end};
  event.numbers.set(Number::kThread, call.thread);
  writer_.add(event);
}

void Translator::add(const CUpti_Activity& record) {
  if (record.kind >= TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS) return addOwnRecord(record);
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return addCall(as<CUpti_ActivityAPI>(record));
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      waits_[as<CUpti_ActivitySynchronization>(record).correlationId] =
          as<CUpti_ActivitySynchronization>(record);
      return;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return addOverhead(as<CUpti_ActivityOverhead>(record));
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return addDevice(as<CUpti_ActivityDevice4>(record));
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      deviceOfContext_[as<CUpti_ActivityContext>(record).contextId] =
          as<CUpti_ActivityContext>(record).deviceId;
      return;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return addMemory(as<CUpti_ActivityMemory3>(record));
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT:
      return devices_.addReadings(as<CUpti_ActivityEnvironment>(record));
    case CUPTI_ACTIVITY_KIND_NAME:
      return addName(as<CUpti_ActivityName>(record));
    case CUPTI_ACTIVITY_KIND_MARKER:
      return addMarker(as<CUpti_ActivityMarker2>(record));
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:
      return addAttributes(as<CUpti_ActivityMarkerData>(record),
                           ranges_.find(as<CUpti_ActivityMarkerData>(record).id));
    default:
      if (std::optional<Event> work = gpuEvents_.of(record)) addGpuWork(*work);
  }
}

void Translator::addGpuWork(Event& event) {
  if (event.end != 0) {
    progress_.noteFinished(event);
  } else {
    event.start = latestCall_;
  }
  const TracecupStackRecord stack = std::exchange(workStack_, {});
  if (stack.correlationId == event.numbers[Number::kCorrelation])
    sites_.describe(event, stack.stack);
  writer_.add(event);
}

void Translator::addCall(const CUpti_ActivityAPI& record) {
  nameThreadOnce(record.threadId);
  latestCall_ = record.end;
  const CalledFunction& function = functionOf(record);
  const auto stack = callStacks_.extract(record.correlationId);
  if (function.isCounted && counted_.count(function.name, record)) {
    waits_.erase(record.correlationId);
    return;
  }
  Event event{record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? Category::kDriver : Category::kRuntime,
              function.name, record.start, record.end};
  event.submitsWork = function.submitsWork;
  event.numbers.set(Number::kThread, record.threadId);
  event.numbers.set(Number::kCorrelation, record.correlationId);
  event.numbers.set(Number::kResult, record.returnValue);
  if (!waits_.empty()) addWait(event);
  if (stack) sites_.describe(event, stack.mapped());
  writer_.add(event);
}

const Translator::CalledFunction& Translator::functionOf(const CUpti_ActivityAPI& record) {
  const auto [entry, isNew] =
      functions_.try_emplace(static_cast<uint64_t>(record.kind) << 32U | record.cbid);
  if (isNew) {
    const std::string_view name = callName(record);
    // Its calls get an arrow. The work's own records come too late to tell.
    const std::optional<tables::Effects> effects = tables::findEffects(name);
    entry->second = {name, effects && effects->has(tables::Effect::kSubmits),
                     !listsAllCalls_ && onlyQueriesState(name)};
  }
  return entry->second;
}

void Translator::addWait(Event& call) {
  const auto found = waits_.extract(static_cast<uint32_t>(call.numbers[Number::kCorrelation]));
  if (!found) return;
  const CUpti_ActivitySynchronization& wait = found.mapped();
  constexpr uint32_t kNone = CUPTI_SYNCHRONIZATION_INVALID_VALUE;
  call.wait = fromCupti<trace::WaitKind>(wait.type);
  call.numbers.set(Number::kContext, wait.contextId);
  if (const auto device = deviceOfContext_.find(wait.contextId); device != deviceOfContext_.end())
    call.numbers.set(Number::kDevice, device->second);
  if (wait.streamId != kNone) call.numbers.set(Number::kStream, wait.streamId);
  if (wait.cudaEventId != kNone) call.numbers.set(Number::kEvent, wait.cudaEventId);
}

void Translator::addOverhead(const CUpti_ActivityOverhead& record) {
  // There is one after each flush.
  if (record.overheadKind == CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST &&
      record.end - record.start < kShortestBufferRequest)
    return;
  Event event{Category::kOverhead, overheadName(record.overheadKind), record.start, record.end};
  if (record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD) {
    nameThreadOnce(record.objectId.pt.threadId);
    event.numbers.set(Number::kThread, record.objectId.pt.threadId);
  }
  writer_.add(event);
}

void Translator::addDevice(const CUpti_ActivityDevice4& record) {
  const std::string uuid = uuidText(record.isMigEnabled != 0 ? record.migUuid : record.uuid);
  Event event{Category::kDevice, orEmpty(record.name), trace::now()};
  event.numbers.set(Number::kDevice, record.id);
  event.numbers.set(Number::kMultiprocessors, record.numMultiprocessors);
  event.numbers.set(Number::kBytes, record.globalMemorySize);
  event.uuid = uuid;
  writer_.add(event);
}

void Translator::addName(const CUpti_ActivityName& record) {
  Event event{Category::kName, orEmpty(record.name), trace::now()};
  if (record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD) {
    namedThreads_.insert(record.objectId.pt.threadId);
    event.numbers.set(Number::kThread, record.objectId.pt.threadId);
  } else if (record.objectKind == CUPTI_ACTIVITY_OBJECT_STREAM) {
    event.numbers.set(Number::kDevice, record.objectId.dcs.deviceId);
    event.numbers.set(Number::kStream, record.objectId.dcs.streamId);
  } else {
    return;
  }
  writer_.add(event);
}

// Gives the thread the name that the system has for it, if the thread is still running.
void Translator::nameThreadOnce(uint32_t threadId) {
  if (!namedThreads_.insert(threadId).second) return;
  std::string name;
  if (!std::getline(std::ifstream("/proc/self/task/" + std::to_string(threadId) + "/comm"), name))
    return;
  Event event{Category::kName, name, trace::now()};
  event.numbers.set(Number::kThread, threadId);
  writer_.add(event);
}

void Translator::addMarker(const CUpti_ActivityMarker2& record) {
  if (!domains_.admits(orEmpty(record.domain))) return ranges_.forget(record.id);
  const uint32_t thread = record.objectId.pt.threadId;
  nameThreadOnce(thread);
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0)
    return ranges_.end(record.id, record.timestamp, thread);
  Range range{orEmpty(record.name), orEmpty(record.domain), record.timestamp, thread};
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0)
    return ranges_.begin(record.id, std::move(range));
  ranges_.mark(record.id, std::move(range));
}

}  // namespace tracecup::recorder

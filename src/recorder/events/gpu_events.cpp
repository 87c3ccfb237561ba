#include "recorder/events/gpu_events.h"

#include "demangle/demangle.h"
#include "recorder/events/library.h"
#include "recorder/events/record_access.h"
#include "trace/names.h"

namespace tracecup::recorder {
namespace {

using trace::Category;
using trace::Event;
using trace::Number;

void addErrorBound(const void* record, Event& event) {
  TracecupErrorBound bound{};
  if (tracecupGetErrorBound == nullptr || tracecupGetErrorBound(record, &bound) != CUPTI_SUCCESS)
    return;
  event.numbers.set(Number::kErrorBound, bound.nanoseconds);
  if (bound.doubt != TRACECUP_DOUBT_NONE) event.doubt = fromCupti<trace::DoubtKind>(bound.doubt);
}

template <typename Record>
Event withIds(const Record& record, Event event) {
  event.start = record.start;
  event.end = record.end;
  event.numbers.set(Number::kCorrelation, record.correlationId);
  event.numbers.set(Number::kDevice, record.deviceId);
  event.numbers.set(Number::kContext, record.contextId);
  event.numbers.set(Number::kStream, record.streamId);
  if (record.graphId != 0) {
    event.numbers.set(Number::kGraph, record.graphId);
    if (record.graphNodeId != 0) event.numbers.set(Number::kGraphNode, record.graphNodeId);
  }
  addErrorBound(&record, event);
  return event;
}

}  // namespace

Event GpuEvents::ofKernel(const CUpti_ActivityKernel9& record) {
  const std::string_view symbol = orEmpty(record.name);
  const auto dynamic = static_cast<uint64_t>(record.dynamicSharedMemory);
  Event event{Category::kKernel, demangled(symbol)};
  event.grid = {record.gridX, record.gridY, record.gridZ};
  event.block = {record.blockX, record.blockY, record.blockZ};
  if (event.name != symbol) event.symbol = symbol;
  event.numbers.set(Number::kRegisters, record.registersPerThread);
  event.numbers.set(Number::kSharedBytes, record.staticSharedMemory + dynamic);
  if (dynamic != 0) event.numbers.set(Number::kDynamicSharedBytes, dynamic);
  return withIds(record, event);
}

template <typename Record>
Event GpuEvents::ofCopy(const Record& record) {
  Event event{Category::kCopy};
  event.direction = fromCupti<trace::CopyDirection>(record.copyKind);
  event.sourceMemory = fromCupti<trace::MemoryKind>(record.srcKind);
  event.destinationMemory = fromCupti<trace::MemoryKind>(record.dstKind);
  name_ = trace::copyName(*event.direction, *event.sourceMemory, *event.destinationMemory);
  event.name = name_;
  event.numbers.set(Number::kBytes, record.bytes);
  if constexpr (requires { record.srcDeviceId; }) {
    event.numbers.set(Number::kSourceDevice, record.srcDeviceId);
    event.numbers.set(Number::kDestinationDevice, record.dstDeviceId);
  }
  return withIds(record, event);
}

Event GpuEvents::ofMemset(const CUpti_ActivityMemset4& record) {
  Event event{Category::kMemset};
  event.destinationMemory = fromCupti<trace::MemoryKind>(record.memoryKind);
  name_ = trace::memsetName(*event.destinationMemory);
  event.name = name_;
  event.numbers.set(Number::kBytes, record.bytes);
  event.numbers.set(Number::kValue, record.value);
  return withIds(record, event);
}

std::optional<Event> GpuEvents::of(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return ofKernel(as<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return ofCopy(as<CUpti_ActivityMemcpy5>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return ofCopy(as<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return ofMemset(as<CUpti_ActivityMemset4>(record));
    default:
      return std::nullopt;
  }
}

const std::string& GpuEvents::demangled(std::string_view symbol) {
  if (const auto found = demangled_.find(symbol); found != demangled_.end()) return found->second;
  return demangled_.emplace(symbol, demangleAnyLength(std::string(symbol))).first->second;
}

}  // namespace tracecup::recorder

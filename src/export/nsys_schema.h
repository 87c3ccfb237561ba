// The tables that Nsight Systems exports, as far as a trace can fill them.
#pragma once

#include "export/database.h"
#include "trace/event.h"

namespace tracecup::exporting {

// As in the exports of Nsight Systems, a table of events exists only if it has rows.
struct NsysSchema {
  static constexpr std::string_view kCallchainColumns =
      "id symbol module unresolved originalIP stackDepth line code:TEXT";

  explicit NsysSchema(const std::string& path);

  Database database;
  SqlTable strings{database, "StringIds", "id:KEY value:TEXT"};
  SqlTable processes{database, "PROCESSES", "globalPid pid name:TEXT hostname:TEXT rank"};
  SqlTable threads{database, "ThreadNames", "nameId -priority globalTid"};
  SqlTable gpus{database, "TARGET_INFO_GPU", "id name:TEXT uuid:TEXT totalMemory smCount"};
  SqlTable session{database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs"};
  SqlTable kernels{
      database, "CUPTI_ACTIVITY_KIND_KERNEL",
      "start end deviceId contextId -greenContextId streamId correlationId globalPid "
      "demangledName shortName mangledName registersPerThread gridX gridY gridZ "
      "blockX blockY blockZ staticSharedMemory dynamicSharedMemory graphNodeId graphId "
      "errorNs doubt:TEXT callchainId siteId libraryCallId"};
  SqlTable copies{database, "CUPTI_ACTIVITY_KIND_MEMCPY",
                  "start end deviceId contextId -greenContextId streamId correlationId globalPid "
                  "bytes copyKind srcKind dstKind srcDeviceId dstDeviceId graphNodeId "
                  "errorNs doubt:TEXT callchainId siteId libraryCallId"};
  SqlTable memsets{
      database, "CUPTI_ACTIVITY_KIND_MEMSET",
      "start end deviceId contextId -greenContextId streamId correlationId globalPid "
      "value bytes graphNodeId memKind errorNs doubt:TEXT callchainId siteId libraryCallId"};
  SqlTable waits{database, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                 "start end deviceId contextId -greenContextId streamId correlationId globalPid "
                 "syncType eventId"};
  SqlTable calls{
      database, "CUPTI_ACTIVITY_KIND_RUNTIME",
      "start end eventClass globalTid correlationId nameId returnValue callchainId siteId"};
  SqlTable nvtx{database, "NVTX_EVENTS",
                "start end eventType -rangeId category color text:TEXT globalTid endGlobalTid "
                "-textId domainId uint64Value int64Value doubleValue:REAL jsonText:TEXT"};
  SqlTable callchains{database, "CUDA_CALLCHAINS", kCallchainColumns};
  SqlTable cudnn{database, "CUDNN_EVENTS", "start end -eventClass globalTid nameId"};
  SqlTable cublas{database, "CUBLAS_EVENTS", "start end -eventClass globalTid nameId"};
  SqlTable osCalls{database, "OSRT_API",
                   "start end eventClass globalTid -correlationId nameId -returnValue "
                   "-nestingLevel -callchainId"};
  SqlTable samples{database, "COMPOSITE_EVENTS", "id:KEY start end globalTid siteId"};
  SqlTable sampledChains{database, "SAMPLING_CALLCHAINS", kCallchainColumns};
  SqlTable memory{database, "CUDA_GPU_MEMORY_USAGE_EVENTS",
                  "start globalPid deviceId -contextId address -pc bytes memKind "
                  "memoryOperationType -name correlationId siteId"};
  SqlTable metrics{database, "GPU_METRICS", "timestamp typeId metricId value globalPid"};
  SqlTable metricNames{database, "TARGET_INFO_GPU_METRICS", "typeId metricId metricName:TEXT"};
  SqlTable overhead{database, "PROFILER_OVERHEAD", "start end globalTid nameId returnValue"};
  SqlTable diagnostics{database, "DIAGNOSTIC_EVENT",
                       "timestamp severity text:TEXT globalPid diagnosticId:TEXT"};
  // Our own.
  SqlTable countedCalls{database, "TRACECUP_COUNTED_CALLS",
                        "timestamp globalPid nameId count totalNs"};
  SqlTable unrecorded{database, "TRACECUP_UNRECORDED", "start end globalPid"};
  SqlTable progress{database, "TRACECUP_PROGRESS", "timestamp globalPid operations collectives"};
  SqlTable unfinished{
      database, "TRACECUP_UNFINISHED",
      "start end deviceId contextId streamId correlationId globalPid nameId state:TEXT "
      "elapsedNs behind graphNodeId outerRange:TEXT innerRange:TEXT error:TEXT"};
};

inline constexpr int64_t kOsrtEventClass = 27;

enum NvtxEventType : int64_t {
  kNvtxMark = 34,
  kNvtxPushPop = 59,
  kNvtxStartEnd = 60,
  kNvtxDomainCreate = 75
};

// The numbers that Nsight Systems has for the trace's enums.
int64_t nsysCode(trace::CopyDirection direction);
int64_t nsysCode(trace::MemoryKind memory);
int64_t nsysCode(trace::WaitKind wait);
int64_t nsysCode(trace::DiagnosticLevel level);

// "void ns::add<int>(int*)" is "add".
std::string_view shortNameOf(std::string_view kernel);

}  // namespace tracecup::exporting

// The tables that Nsight Systems exports, as far as a trace can fill them.
#pragma once

#include "export/database.h"
#include "trace/event.h"

namespace tracecup::exporting {

// As in the exports of Nsight Systems, a table of events exists only if it has rows.
struct NsysSchema {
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
      "errorNs doubt:TEXT"};
  SqlTable copies{database, "CUPTI_ACTIVITY_KIND_MEMCPY",
                  "start end deviceId contextId -greenContextId streamId correlationId globalPid "
                  "bytes copyKind srcKind dstKind srcDeviceId dstDeviceId graphNodeId "
                  "errorNs doubt:TEXT"};
  SqlTable memsets{database, "CUPTI_ACTIVITY_KIND_MEMSET",
                   "start end deviceId contextId -greenContextId streamId correlationId globalPid "
                   "value bytes graphNodeId memKind errorNs doubt:TEXT"};
  SqlTable waits{database, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                 "start end deviceId contextId -greenContextId streamId correlationId globalPid "
                 "syncType eventId"};
  SqlTable calls{database, "CUPTI_ACTIVITY_KIND_RUNTIME",
                 "start end eventClass globalTid correlationId nameId returnValue -callchainId"};
  SqlTable nvtx{database, "NVTX_EVENTS",
                "start end eventType -rangeId category color text:TEXT globalTid endGlobalTid "
                "-textId domainId uint64Value int64Value doubleValue:REAL jsonText:TEXT"};
  SqlTable overhead{database, "PROFILER_OVERHEAD", "start end globalTid nameId returnValue"};
  SqlTable diagnostics{database, "DIAGNOSTIC_EVENT",
                       "timestamp severity text:TEXT globalPid diagnosticId:TEXT"};
  // Our own.
  SqlTable countedCalls{database, "TRACECUP_COUNTED_CALLS",
                        "timestamp globalPid nameId count totalNs"};
  SqlTable progress{database, "TRACECUP_PROGRESS", "timestamp globalPid operations collectives"};
  SqlTable unfinished{
      database, "TRACECUP_UNFINISHED",
      "start end deviceId contextId streamId correlationId globalPid nameId state:TEXT "
      "elapsedNs behind graphNodeId outerRange:TEXT innerRange:TEXT error:TEXT"};
};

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

#pragma once

#include <cupti.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "recorder/events/counted_calls.h"
#include "recorder/events/domain_filter.h"
#include "recorder/events/progress.h"
#include "recorder/events/ranges.h"
#include "trace/writer.h"

namespace tracecup::recorder {

// Turns activity records into the events of a trace.
class Translator {
 public:
  Translator(trace::Writer& writer, Ranges& ranges, GpuEvents& gpuEvents, Progress& progress,
             bool listsAllCalls, DomainFilter domains)
      : writer_(writer),
        ranges_(ranges),
        gpuEvents_(gpuEvents),
        progress_(progress),
        listsAllCalls_(listsAllCalls),
        domains_(std::move(domains)) {}

  void add(const CUpti_Activity& record);
  void writeCounts() { counted_.writeTo(writer_); }

 private:
  struct CalledFunction {
    std::string_view name;
    bool submitsWork;
    bool isCounted;
  };

  void addGpuWork(trace::Event& event);
  void addCall(const CUpti_ActivityAPI& record);
  const CalledFunction& functionOf(const CUpti_ActivityAPI& record);
  void addWait(trace::Event& call);
  void addOverhead(const CUpti_ActivityOverhead& record);
  void addDevice(const CUpti_ActivityDevice4& record);
  void addName(const CUpti_ActivityName& record);
  void addMarker(const CUpti_ActivityMarker2& record);
  void nameThreadOnce(uint32_t threadId);

  trace::Writer& writer_;
  Ranges& ranges_;
  GpuEvents& gpuEvents_;
  Progress& progress_;
  bool listsAllCalls_;
  DomainFilter domains_;
  CountedCalls counted_;
  // By the record's kind and callback id.
  std::unordered_map<uint64_t, CalledFunction> functions_;
  std::unordered_set<uint32_t> namedThreads_;
  std::unordered_map<uint32_t, uint32_t> deviceOfContext_;
  // By correlation id. Each becomes a part of its call's event, whose record follows it.
  std::unordered_map<uint32_t, CUpti_ActivitySynchronization> waits_;
  // The end of the last call that was seen. Work without times becomes an instant at this time.
  uint64_t latestCall_ = trace::now();
};

}  // namespace tracecup::recorder

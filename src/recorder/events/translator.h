#pragma once

#include <cupti.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "recorder/events/call_sites.h"
#include "recorder/events/counted_calls.h"
#include "recorder/events/device_state.h"
#include "recorder/events/domain_filter.h"
#include "recorder/events/progress.h"
#include "recorder/events/ranges.h"
#include "sources/os/calls.h"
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
  void addOsCall(const os::Call& call);
  void writeCounts() { counted_.writeTo(writer_); }
  // For a reader that may not have what was written before.
  void repeatDefinitions() {
    sites_.repeatFrames();
    devices_.repeatValues();
  }
  void forgetAllocations() { devices_.forgetAllocations(); }
  // Writes the runs of equal samples that began before that time.
  void writeSamples(uint64_t before = UINT64_MAX);
  bool hasSeenContext() const { return !deviceOfContext_.empty(); }
  bool hasSeenStack() const { return sites_.hasAny(); }

 private:
  struct CalledFunction {
    std::string_view name;
    bool submitsWork;
    bool isCounted;
  };

  void addOwnRecord(const CUpti_Activity& record);
  void addSample(const TracecupStackSample& record);
  void writeSample(TracecupStackSample& run);
  void addMemory(const CUpti_ActivityMemory3& record);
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
  CallSites sites_{writer_};
  DeviceState devices_{writer_};
  // Of the calls that are under way, by correlation id, and of the next GPU work.
  std::unordered_map<uint32_t, uint32_t> callStacks_;
  TracecupStackRecord workStack_{};
  // By thread: the latest run of equal samples, which is empty once it has been written.
  std::unordered_map<uint32_t, TracecupStackSample> unwrittenSamples_;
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

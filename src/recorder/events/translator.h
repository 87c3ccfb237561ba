#pragma once

#include <cupti.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "recorder/ranges.h"
#include "trace/writer.h"

namespace tracecup::recorder {

// Turns activity records into the events of a trace. Newer layouts of a record only add fields at
// the end, so the layouts used here fit any library since CUDA 12.
class Translator {
 public:
  Translator(trace::Writer& writer, Ranges& ranges) : writer_(writer), ranges_(ranges) {}

  void add(const CUpti_Activity& record);

 private:
  struct CalledFunction {
    std::string_view name;
    bool submitsWork;
  };

  template <typename Record>
  void addGpuWork(const Record& record, trace::Event& event);
  template <typename Record>
  void addCopy(const Record& record);
  void addKernel(const CUpti_ActivityKernel9& record);
  void addMemset(const CUpti_ActivityMemset4& record);
  void addCall(const CUpti_ActivityAPI& record);
  const CalledFunction& functionOf(const CUpti_ActivityAPI& record);
  void addWait(trace::Event& call);
  void addOverhead(const CUpti_ActivityOverhead& record);
  void addDevice(const CUpti_ActivityDevice4& record);
  void addName(const CUpti_ActivityName& record);
  void addMarker(const CUpti_ActivityMarker2& record);
  void nameThreadOnce(uint32_t threadId);
  const std::string& demangled(std::string_view symbol);

  trace::Writer& writer_;
  Ranges& ranges_;
  std::unordered_map<std::string, std::string, trace::TextHash, std::equal_to<>> demangled_;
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

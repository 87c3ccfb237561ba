#pragma once

#include <cupti.h>

#include <string>
#include <unordered_map>

#include "trace/writer.h"

namespace tracecup::recorder {

// Turns activity records into the events of a trace.
class Translator {
 public:
  explicit Translator(trace::Writer& writer) : writer_(writer) {}

  void add(const CUpti_Activity& record);

 private:
  template <typename Record>
  void addGpuWork(const Record& record, trace::Event event);
  template <typename Record>
  void addCopy(const Record& record);
  void addKernel(const CUpti_ActivityKernel9& record);
  void addMemset(const CUpti_ActivityMemset4& record);
  void addCall(const CUpti_ActivityAPI& record);
  void addOverhead(const CUpti_ActivityOverhead3& record);
  const std::string& demangled(const char* name);

  trace::Writer& writer_;
  std::unordered_map<std::string, std::string> demangled_;
  // Work without times is drawn as an instant here, just after the last call that was seen.
  uint64_t latestCall_ = trace::now();
};

}  // namespace tracecup::recorder

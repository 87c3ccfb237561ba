#pragma once

#include <cupti.h>

#include <map>
#include <unordered_map>

#include "trace/writer.h"

namespace tracecup::recorder {

// Writes each GPU's counters when they change.
class DeviceState {
 public:
  explicit DeviceState(trace::Writer& writer) : writer_(writer) {}

  void addReadings(const CUpti_ActivityEnvironment& record);
  // What is in use counts only the allocations that were seen.
  void addMemory(const trace::Event& event);
  // For a new capture, since releases before it were not seen.
  void forgetAllocations() {
    inUse_.clear();
    byAddress_.clear();
  }
  // Has each written at its next reading.
  void repeatValues() { values_.clear(); }

 private:
  void set(uint64_t device, trace::Counter counter, uint64_t value, uint64_t time);

  struct Allocation {
    uint64_t device;
    uint64_t bytes;
  };

  trace::Writer& writer_;
  std::map<std::pair<uint64_t, trace::Counter>, uint64_t> values_;
  std::map<uint64_t, uint64_t> inUse_;
  std::unordered_map<uint64_t, Allocation> byAddress_;
};

}  // namespace tracecup::recorder

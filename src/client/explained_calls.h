#pragma once

#include <cstdint>
#include <vector>

namespace tracecup::client {

// The calls whose external ids are in the current buffer: a cache, whose misses only repeat them.
class ExplainedCalls {
 public:
  bool contains(uint32_t correlationId) const {
    return !entries_.empty() && entries_[correlationId % kEntries] == entryFor(correlationId);
  }

  void insert(uint32_t correlationId) {
    entries_.resize(kEntries);
    entries_[correlationId % kEntries] = entryFor(correlationId);
  }

  void clear() { ++bufferSerial_; }

 private:
  static constexpr size_t kEntries = size_t{1} << 15U;

  uint64_t entryFor(uint32_t correlationId) const {
    return uint64_t{bufferSerial_} << 32U | correlationId;
  }

  std::vector<uint64_t> entries_;
  uint32_t bufferSerial_ = 0;
};

}  // namespace tracecup::client

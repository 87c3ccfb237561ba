// GPU work belongs to the NVTX ranges around the call that submitted it.
#pragma once

#include "analysis/table.h"
#include "analysis/timeline/timelines.h"

namespace tracecup::analysis {

// These need timelines with exact names.

// GPU time by range.
Table workByRange(Timelines& timelines);

// What happened in the ranges of one name.
class RangeContents {
 public:
  // The name may have its domain, as in "NCCL:ncclAllReduce", and a shell's wildcards.
  RangeContents(Timelines& timelines, const std::string& pattern);

  bool isEmpty() const { return processes_.empty(); }
  // Calls and their work go by the thread, and the rest of the host's events by time alone.
  bool contains(const trace::Process& process, const trace::Event& event) const;
  // From the first to the last work of each of those ranges, in order and apart.
  std::vector<Interval> busyTimesOf(const trace::Process& process) const;

 private:
  struct OfProcess {
    CorrelationSet calls;
    std::vector<Interval> ranges;
    std::vector<Interval> work;
  };

  std::map<uint32_t, OfProcess> processes_;
};

}  // namespace tracecup::analysis

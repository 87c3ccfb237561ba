// Keeps on record how far the GPUs have got and what they are busy with, so that a trace can tell
// that however its process ends. A report replaces the one before it.
#pragma once

#include <set>

#include "recorder/events/gpu_events.h"
#include "recorder/events/library.h"
#include "trace/writer.h"

namespace tracecup::recorder {

class Progress {
 public:
  // It always reports when work has lasted for `hang`, unless that is 0.
  Progress(trace::Writer& writer, GpuEvents& events, uint64_t hang)
      : writer_(writer), events_(events), hang_(hang) {}

  void noteFinished(const trace::Event& work);
  // Call after each flush. Reports if there is news, and returns whether any work is under way.
  bool follow();
  // For a trace that may end here. It lists brief work too, and draws long work on its stream.
  void reportInFull();

  // Whether work that was submitted before that time is still under way.
  static bool hasWorkFrom(uint64_t time);

 private:
  void report(size_t depth, bool isFull);

  trace::Writer& writer_;
  GpuEvents& events_;
  uint64_t hang_;
  uint64_t operations_ = 0;
  uint64_t collectives_ = 0;
  // The correlation id and state of each stream's first work in the last report.
  std::set<std::pair<uint64_t, TracecupWorkState>> reported_;
  uint64_t reportedOperations_ = 0;
  uint64_t reportedAt_ = 0;
  uint64_t reportedLongest_ = 0;
};

}  // namespace tracecup::recorder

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
  // What makes a report out of date if it changes.
  struct Gist {
    uint64_t correlation;
    TracecupWorkState state;
    // 0 for work that is under way, whose queue changes all the time.
    uint64_t behind;

    auto operator<=>(const Gist&) const = default;
  };

  static Gist gistOf(const TracecupUnfinishedWork& work, const trace::Event& event);
  void report(size_t depth, bool isFull);

  trace::Writer& writer_;
  GpuEvents& events_;
  uint64_t hang_;
  uint64_t operations_ = 0;
  uint64_t collectives_ = 0;
  // Of each stream's first work in the last report.
  std::set<Gist> reported_;
  uint64_t reportedOperations_ = 0;
  uint64_t reportedAt_ = 0;
  uint64_t reportedLongest_ = 0;
};

}  // namespace tracecup::recorder

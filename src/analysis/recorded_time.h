#pragma once

#include <utility>
#include <vector>

#include "analysis/intervals.h"
#include "trace/event.h"

namespace tracecup::analysis {

// When one process was being recorded: from its first event to its last, but not between captures.
class RecordedTime {
 public:
  void add(const trace::Event& event) {
    if (event.category > trace::Category::kNvtx && !event.mark) return;
    first_ = std::min(first_, event.start);
    last_ = std::max({last_, event.start, event.end});
    if (event.mark == trace::Mark::kCaptureEnded) {
      pausedAt_ = event.start;
    } else if (event.mark == trace::Mark::kCaptureBegan && pausedAt_ < event.start) {
      pauses_.emplace_back(std::exchange(pausedAt_, UINT64_MAX), event.start);
    } else if (event.start > pausedAt_ && event.isCall()) {
      // A watched process goes on recording after a capture.
      pausedAt_ = UINT64_MAX;
    }
  }

  // In order.
  const std::vector<Interval>& pauses() const { return pauses_; }
  bool pausesIn(const Interval& time) const {
    bool overlaps = false;
    forEachOverlap(time, pauses_, [&](const auto&... /*pause*/) { overlaps = true; });
    return overlaps;
  }
  std::vector<Interval> stretches() const {
    std::vector<Interval> all{{first_, std::min(last_, pausedAt_)}};
    for (const auto& [ended, began] : pauses_) {
      all.emplace_back(began, all.back().second);
      all[all.size() - 2].second = ended;
    }
    std::erase_if(all, [](const Interval& each) { return each.first >= each.second; });
    return all;
  }

 private:
  uint64_t first_ = UINT64_MAX;
  uint64_t last_ = 0;
  uint64_t pausedAt_ = UINT64_MAX;
  std::vector<Interval> pauses_;
};

}  // namespace tracecup::analysis

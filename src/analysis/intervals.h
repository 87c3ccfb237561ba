#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

namespace tracecup::analysis {

using Interval = std::pair<uint64_t, uint64_t>;

// Leaves them in order and apart.
template <typename Intervals>
void joinOverlaps(Intervals& times) {
  if (!std::ranges::is_sorted(times)) std::ranges::sort(times);
  size_t count = 0;
  for (const Interval& time : times) {
    if (count != 0 && time.first <= times[count - 1].second) {
      times[count - 1].second = std::max(times[count - 1].second, time.second);
    } else {
      times[count++] = time;
    }
  }
  times.resize(count);
}

// Calls visit(other, overlap) for each of the others, which are in order and apart, that it meets.
template <typename Visit>
void forEachOverlap(const Interval& time, std::span<const Interval> others, Visit visit) {
  for (auto each = std::ranges::upper_bound(others, time.first, {}, &Interval::second);
       each != others.end() && each->first < time.second; ++each)
    visit(*each, Interval(std::max(each->first, time.first), std::min(each->second, time.second)));
}

}  // namespace tracecup::analysis

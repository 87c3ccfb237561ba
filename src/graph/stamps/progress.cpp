#include "graph/stamps/progress.h"

#include <algorithm>
#include <atomic>

namespace tracecup::graph {
namespace {

// Stamps that follow each other this closely may be a queue, which trails the nodes.
constexpr uint64_t kQueuedStamps = 2 * kMicrosecond;

constinit std::atomic<bool> isProgressRequested = false;

}  // namespace

bool progressIsWanted() { return isProgressRequested; }
void requestProgress(bool isWanted) { isProgressRequested = isWanted; }

// A time before the first stamp's is left from an earlier launch.
Progress Progress::of(const Plan& plan, std::span<const uint64_t> mirror) {
  Progress progress;
  const uint64_t begin = mirror[Plan::kBegin];
  std::vector<bool> wasQueued(mirror.size());
  for (uint32_t place = 0; begin != 0 && place < plan.work.size(); ++place) {
    const Layout::Marks& marks = plan.work[place].marks;
    uint64_t earliest = marks.before.empty() ? begin : UINT64_MAX;
    uint64_t latest = begin;
    for (const uint32_t stamp : marks.before) {
      earliest = std::min(earliest, mirror[stamp]);
      latest = std::max(latest, mirror[stamp]);
    }
    // In a loop, an end before the node's dependencies' is that of an earlier turn.
    const bool repeats = plan.stamps[marks.end].scope != 0;
    if (mirror[marks.end] >= (repeats ? earliest : begin)) {
      wasQueued[marks.end] = mirror[marks.end] < latest + kQueuedStamps;
      continue;
    }
    if (earliest >= begin) {
      progress.running.push_back(
          {place, static_cast<Nanoseconds>(latest - begin),
           std::ranges::any_of(marks.before, [&](uint32_t stamp) { return wasQueued[stamp]; })});
    } else if (!repeats) {
      progress.queued.push_back(place);
    }
  }
  return progress;
}

}  // namespace tracecup::graph

#include "activity/graph_nodes.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tracecup::activity {
namespace {

timing::Footprint footprintOf(const GpuRecord* record) {
  if (record == nullptr || record->common.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return {};
  const KernelRecord& kernel = record->kernel;
  return {uint64_t{1} * kernel.gridX * kernel.gridY * kernel.gridZ,
          static_cast<uint32_t>(kernel.blockX * kernel.blockY * kernel.blockZ),
          kernel.registersPerThread,
          static_cast<uint32_t>(kernel.staticSharedMemory + kernel.dynamicSharedMemory),
          std::max(kernel.clusterX * kernel.clusterY * kernel.clusterZ, 1U)};
}

void allowForWait(timing::Interval& interval) {
  if (interval.error < interval.duration())
    interval.setError(interval.error + interval.duration(), timing::Doubt::kCrowded);
}

}  // namespace

// A node starts when those before it end, unless it had to wait for SMs, which no mark shows.
void GraphNodes::read(const timing::Operation& launch) {
  intervals = run->read(launch);
  if (launch.submitted.isCrowded) {
    for (timing::Interval& interval : intervals) allowForWait(interval);
    return;
  }
  if (run->plan().laneCount < 2) return;
  const timing::Occupancy& occupancy = launch.timer->occupancy();
  const auto footprintAt = [&](size_t place) {
    return footprintOf((*records)[run->plan().work[place].index].get());
  };
  std::vector<size_t> places(intervals.size());
  std::iota(places.begin(), places.end(), 0);
  std::sort(places.begin(), places.end(),
            [&](size_t a, size_t b) { return intervals[a].start < intervals[b].start; });

  // By their ends. Nodes that become ready together may get the SMs in either order.
  std::multimap<Nanoseconds, timing::Load> running;
  timing::Load load;
  auto ready = places.begin();
  for (const size_t place : places) {
    const Nanoseconds start = intervals[place].start;
    for (; ready != places.end() && intervals[*ready].start < start + timing::kDispatch; ++ready) {
      const timing::Load own = occupancy.loadOf(footprintAt(*ready));
      running.emplace(intervals[*ready].end, own);
      load = load + own;
    }
    for (; !running.empty() && running.begin()->first <= start; running.erase(running.begin()))
      load = load - running.begin()->second;
    const timing::Footprint footprint = footprintAt(place);
    if (occupancy.roomBeside(load - occupancy.loadOf(footprint), footprint) !=
        timing::Room::kCertain)
      allowForWait(intervals[place]);
  }
}

}  // namespace tracecup::activity

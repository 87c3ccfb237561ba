#pragma once

#include <memory>
#include <vector>

#include "activity/records.h"
#include "timing/twin_run.h"

namespace tracecup::activity {

// By a node's index, without what each launch fills in. Null for a node that does no work.
using NodeRecords = std::vector<std::shared_ptr<const GpuRecord>>;

// What one launch of a graph needs to give a record for each node.
struct GraphNodes {
  // Calls visit(record, place) for each node that ran, where `place` is its place in the plan.
  template <typename Visit>
  void forEach(const GraphRecord& launch, Visit visit) const {
    const std::vector<timing::TwinPlan::Work>& work = run->plan().work;
    for (size_t place = 0; place < work.size(); ++place) {
      if ((*records)[work[place].index] == nullptr) continue;
      GpuRecord record = *(*records)[work[place].index];
      record.visit([&](auto& typed) {
        typed.deviceId = launch.deviceId;
        typed.contextId = launch.contextId;
        typed.streamId = streamOfLane(launch.streamId, work[place].lane);
        typed.correlationId = launch.correlationId;
      });
      visit(record, place);
    }
  }

  // Once the launch has finished.
  void read(const timing::Operation& launch);

  // Viewers expect one stream's records not to overlap, so branches get streams of their own.
  static uint32_t streamOfLane(uint32_t stream, uint32_t lane) {
    static_assert(timing::TwinPlan::kMostLanes <= 1000);
    return lane == 0 ? stream : 1'000'000'000 + stream % 1'000'000 * 1000 + lane;
  }

  std::shared_ptr<const NodeRecords> records;
  std::unique_ptr<timing::TwinRun> run;
  // By place in the plan, once they have been read.
  std::vector<timing::Interval> intervals;
};

}  // namespace tracecup::activity

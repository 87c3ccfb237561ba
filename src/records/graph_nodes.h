#pragma once

#include <memory>
#include <vector>

#include "graph/stamps/guards.h"
#include "graph/stamps/run.h"
#include "records/choice.h"
#include "records/layouts.h"

namespace tracecup::records {

struct NodeRecord {
  GpuRecord record;
  // From where it was added to its graph, or 0.
  uint32_t stack;
};
// By a node's index, without what each launch fills in. Null for a node that does no work.
using NodeRecords = std::vector<std::shared_ptr<const NodeRecord>>;

// One kernel record for a whole graph, or clients would show an idle GPU. It has no node id, since
// Proton drops a record whose node it does not know.
GpuRecord kernelRecordOf(const GraphRecord& launch, const char* name);

// What one launch of a graph needs to give a record for each node.
struct GraphNodes {
  // Calls visit(record, stack, interval) for each time that a node ran. Without times, it does so
  // with a null interval for each node outside conditional bodies.
  template <typename Visit>
  void forEach(const GraphRecord& launch, Visit visit) const {
    const auto visitOne = [&](uint32_t place, const timing::Interval* interval) {
      if (const auto record = recordAt(place, launch, true))
        visit(*record, (*records)[run->plan().work[place].index]->stack, interval);
    };
    if (times) {
      for (const graph::NodeTime& node : times->nodes) visitOne(node.place, &node.interval);
    } else {
      for (const uint32_t place : run->plan().workByScope[0]) visitOne(place, nullptr);
    }
  }

  // Of a place in the plan, on its lane's stream or the launch's. Nothing if it does no work.
  std::optional<GpuRecord> recordAt(uint32_t place, const GraphRecord& launch, bool inLane) const;
  // Once the launch has finished.
  void read(const timing::Operation& launch);
  // How many records were lost because the conditional bodies' log overflowed.
  uint64_t lostRecords(const Choice& choice) const;

  // Viewers expect one stream's records not to overlap, so branches get streams of their own.
  static uint32_t streamOfLane(uint32_t stream, uint32_t lane) {
    static_assert(graph::kMostLanes <= 1000);
    return lane == 0 ? stream : 1'000'000'000 + stream % 1'000'000 * 1000 + lane;
  }

  std::shared_ptr<const NodeRecords> records;
  std::unique_ptr<graph::Run> run;
  std::optional<graph::Run::Times> times;
};

}  // namespace tracecup::records

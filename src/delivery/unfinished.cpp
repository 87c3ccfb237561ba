#include "delivery/unfinished.h"

#include <mutex>
#include <optional>

#include "base/per_process.h"
#include "driver/driver.h"
#include "driver/error.h"
#include "records/graph_nodes.h"

namespace tracecup::delivery {
namespace {

// After a fault every query fails, also one about work that had finished. So work is blamed only if
// it was seen to run this shortly before, which is less than the 2 ms that a fault takes to reach
// the host.
constexpr Nanoseconds kLongestGapBeforeFault = 1500 * kMicrosecond;

struct BlockingLaunches {
  std::mutex mutex;
  std::vector<const BlockingLaunch*> running;
  // Every later launch fails as the first did.
  std::optional<Unfinished> faulted;
};

uint64_t lengthOf(Nanoseconds from, Nanoseconds to) { return std::max<Nanoseconds>(to - from, 0); }

records::GpuRecord shownRecordOf(const records::GpuWork& work) {
  if (work.record.common.kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE) return work.record;
  records::GpuRecord record = records::kernelRecordOf(work.record.graph, "CUDA graph");
  record.kernel.graphId = work.record.graph.graphId;
  return record;
}

TracecupUnfinishedWork factsOf(const records::GpuWork& work, TracecupWorkState state) {
  const timing::Operation* operation = work.operation;
  return {.state = state,
          .age = operation != nullptr ? lengthOf(operation->submitted.callStart, hostNow()) : 0,
          .outerRange = work.ranges.outer,
          .innerRange = work.ranges.inner};
}

TracecupWorkState stateAtFault(const timing::Operation& operation) {
  if (operation.seen.end.width() > kLongestGapBeforeFault) return TRACECUP_WORK_MAY_HAVE_FAULTED;
  if (operation.runningSince != 0) return TRACECUP_WORK_FAULTED;
  return operation.seen.wasWaitingAtFailure ? TRACECUP_WORK_WAITING
                                            : TRACECUP_WORK_MAY_HAVE_FAULTED;
}

}  // namespace

void UnfinishedStream::add(const records::GpuWork& work, Nanoseconds previousEnd) {
  if (!records::isGpuWork(work.record.common.kind) || work.operation == nullptr) return;
  if (first_.empty()) return addFirst(work, previousEnd);
  addQueued(shownRecordOf(work), work);
}

void UnfinishedStream::addFirst(const records::GpuWork& work, Nanoseconds previousEnd) {
  const timing::Operation& operation = *work.operation;
  const Nanoseconds running = operation.runningSince;
  const Nanoseconds since =
      running != 0 ? running : std::max(operation.submitted.callReturn, previousEnd);
  TracecupUnfinishedWork facts =
      factsOf(work, running != 0 ? TRACECUP_WORK_RUNNING : TRACECUP_WORK_WAITING);
  facts.elapsed = lengthOf(since, hostNow());
  // Only a fault, or its context's end, leaves work that is settled and unfinished.
  if (operation.isSettled) {
    const bool isFault = driver::isDeviceFault(operation.seen.status);
    facts.state = isFault ? stateAtFault(operation) : TRACECUP_WORK_ABANDONED;
    facts.elapsed = lengthOf(since, operation.seen.end.earliest);
    facts.error = isFault ? driver::errorName(operation.seen.status) : nullptr;
  }
  if (work.nodes != nullptr && depth_ != 0 && facts.state != TRACECUP_WORK_WAITING)
    addNodes(work, facts);
  if (first_.empty()) first_.push_back({shownRecordOf(work), facts});
}

void UnfinishedStream::addNodes(const records::GpuWork& work,
                                const TracecupUnfinishedWork& launch) {
  const auto recordAt = [&](uint32_t place) {
    const auto record = work.nodes->recordAt(place, work.record.graph, false);
    return record && records::isGpuWork(record->common.kind) ? record : std::nullopt;
  };
  const graph::Progress progress = work.nodes->run->progress();
  for (const auto& [place, delay, mayHaveEnded] : progress.running) {
    const std::optional<records::GpuRecord> record = recordAt(place);
    if (!record) continue;
    TracecupUnfinishedWork& facts = first_.emplace_back(Unfinished{*record, launch}).facts;
    facts.nodeElapsed = lengthOf(delay, static_cast<Nanoseconds>(launch.elapsed));
    // The stamps tell more than the poller saw.
    if (launch.error != nullptr)
      facts.state = mayHaveEnded ? TRACECUP_WORK_MAY_HAVE_FAULTED : TRACECUP_WORK_FAULTED;
  }
  for (const uint32_t place : progress.queued) {
    if (const auto record = recordAt(place)) addQueued(*record, work);
  }
}

void UnfinishedStream::addQueued(const records::GpuRecord& record, const records::GpuWork& work) {
  ++behind_;
  if (queued_.size() < depth_) queued_.push_back({record, factsOf(work, TRACECUP_WORK_QUEUED)});
}

void UnfinishedStream::appendTo(std::vector<Unfinished>& all) const {
  for (const Unfinished& first : first_) all.emplace_back(first).facts.behind = behind_;
  all.insert(all.end(), queued_.begin(), queued_.end());
}

BlockingLaunch::BlockingLaunch(const records::GpuRecord& record) : record_(record) {
  auto& launches = perProcess<BlockingLaunches>();
  const std::lock_guard lock(launches.mutex);
  launches.running.push_back(this);
}

BlockingLaunch::~BlockingLaunch() {
  auto& launches = perProcess<BlockingLaunches>();
  const std::lock_guard lock(launches.mutex);
  std::erase(launches.running, this);
}

Unfinished BlockingLaunch::describe() const {
  const uint64_t elapsed = lengthOf(began_, hostNow());
  return {record_,
          {.state = TRACECUP_WORK_RUNNING,
           .elapsed = elapsed,
           .age = elapsed,
           .outerRange = ranges_.outer,
           .innerRange = ranges_.inner}};
}

void BlockingLaunch::noteFailure(CUresult result) const {
  if (!driver::isDeviceFault(result)) return;
  Unfinished faulted = describe();
  faulted.facts.state = TRACECUP_WORK_FAULTED;
  faulted.facts.error = driver::errorName(result);
  auto& launches = perProcess<BlockingLaunches>();
  const std::lock_guard lock(launches.mutex);
  if (!launches.faulted) launches.faulted = faulted;
}

void BlockingLaunch::appendAllTo(std::vector<Unfinished>& all) {
  auto& launches = perProcess<BlockingLaunches>();
  const std::lock_guard lock(launches.mutex);
  if (launches.faulted) return all.push_back(*launches.faulted);
  for (const BlockingLaunch* launch : launches.running) all.push_back(launch->describe());
}

}  // namespace tracecup::delivery

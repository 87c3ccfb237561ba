#include "delivery/pending_work.h"

#include <algorithm>
#include <utility>

#include "base/diagnostics.h"
#include "delivery/drop.h"
#include "driver/error.h"
#include "model/driver_callers.h"
#include "records/graph_nodes.h"
#include "timing/context_timer.h"
#include "timing/polling/laziness.h"

namespace tracecup::delivery {
namespace {

// Only a safety limit: the driver blocks launches once about a thousand are queued in a stream.
constexpr size_t kMostOperations = size_t{1} << 18U;
constexpr Nanoseconds kLongestWaitForEarlier = 100 * kMillisecond;

Nanoseconds submissionTimeOf(const records::GpuWork& work) {
  return work.operation != nullptr ? work.operation->submitted.callStart : 0;
}

std::optional<timing::Interval> intervalOf(const records::GpuWork& work) {
  return work.operation != nullptr ? work.operation->interval : std::nullopt;
}

timing::Interval partOf(timing::Interval whole, records::Share share) {
  if (share.from == 0 && share.to == 1) return whole;
  const auto length = static_cast<double>(whole.duration());
  timing::Interval part{whole.start + rounded(length * share.from),
                        whole.start + rounded(length * share.to)};
  part.setError(whole.error + whole.duration(), timing::Doubt::kShared);
  return part;
}

}  // namespace

void PendingWork::add(records::GpuWork& work, const void* thread) {
  if (count_ >= kMostOperations) return drop(work, "over 262144 GPU operations are unfinished");
  queues_[{work.record.streamId(), thread}].push_back(work);
  ++count_;
  latestSubmission_ = std::max(latestSubmission_, submissionTimeOf(work));
  if (!abandoned_.empty()) abandoned_.clear();
}

bool PendingWork::wasCutShort(const records::GpuWork& work) const {
  const timing::Operation* operation = work.operation;
  if (operation == nullptr || !operation->isSettled || operation->interval) return false;
  return driver::isDeviceFault(operation->seen.status) ||
         (operation->seen.status == CUDA_ERROR_CONTEXT_IS_DESTROYED &&
          latestSubmission_ < operation->context->closedAt());
}

void PendingWork::settle(Order order) const {
  const bool mayCallDriver = !onlyThread_ || onlyThread_ == std::this_thread::get_id();
  for (timing::DeviceTimer* device : timing::DeviceTimer::all()) {
    if (mayCallDriver && (order == Order::kAtOnce || device->poller.hasNoThread()))
      device->poller.pollNow();
    device->resolver.settle(device->poller.finished(), order != Order::kAwaitEarlier);
  }
}

void PendingWork::sendFinished(Order order) {
  settle(order);
  // Kernels' register counts may await a look into their cubins. The worker usually does that,
  // while it holds no lock that a launch may need.
  if (order != Order::kAwaitEarlier || count_ > kMostOperations / 4) model::answerQuestions();
  if (order == Order::kAwaitEarlier && model::hasOpenQuestions()) return;
  Nanoseconds earliestUnfinished = INT64_MAX;
  for (auto each = queues_.begin(); each != queues_.end();) {
    Queue& queue = each->second;
    takeFinished(queue);
    if (!queue.empty() && order == Order::kAwaitEarlier)
      earliestUnfinished = std::min(earliestUnfinished, submissionTimeOf(queue.front()));
    each = queue.empty() ? queues_.erase(each) : std::next(each);
  }

  const Nanoseconds now = hostNow();
  for (auto next = finished_.begin(); next != finished_.end(); next = finished_.erase(next)) {
    auto& [submitted, work] = *next;
    const std::optional<timing::Interval> interval = intervalOf(work);
    if (submitted > earliestUnfinished && interval && now - interval->end < kLongestWaitForEarlier)
      break;
    send(work, work.operation);
    --count_;
  }
}

void PendingWork::takeFinished(Queue& queue) {
  for (; !queue.empty(); queue.pop_front()) {
    const records::GpuWork& work = queue.front();
    if (work.operation != nullptr && !work.operation->isSettled) return;
    if (work.nodes != nullptr && intervalOf(work)) {
      if (work.operation->context->phase() == timing::ContextState::Phase::kSuspended) return;
      work.nodes->read(*work.operation);
    }
    if (work.operation != nullptr) queue.previousEnd = work.operation->seen.end.latest;
    finished_.emplace_hint(finished_.end(), submissionTimeOf(work), work);
  }
}

void PendingWork::sendDrained(Nanoseconds time) {
  for (auto& [key, queue] : queues_) sendDrained(queue, time);
  std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
}

void PendingWork::sendDrained(Queue& queue, Nanoseconds time) {
  const auto isCandidate = [&](const records::GpuWork& work) {
    return work.operation != nullptr && work.operation->submitted.callReturn < time;
  };
  if (!isCandidate(queue.front())) return;
  timing::ContextState& context = *queue.front().operation->context;
  if (context.phase() != timing::ContextState::Phase::kOpen) return;
  timing::Resolver& resolver = timing::DeviceTimer::of(context.context().device).resolver;
  // Nearly always there is none, and the queue may be long.
  if (resolver.estimateDrained({{queue.front().operation}}, time).empty()) return;
  std::vector<const timing::Operation*> run;
  for (auto work = queue.begin(); work != queue.end() && isCandidate(*work); ++work) {
    // The records of a batch share one.
    if (run.empty() || run.back() != work->operation) run.push_back(work->operation);
  }
  const std::vector<timing::Interval> intervals = resolver.estimateDrained(run, time);
  for (size_t at = 0; at < intervals.size(); ++at) {
    const timing::Interval& interval = intervals[at];
    const timing::Operation standIn{
        .submitted = run[at]->submitted,
        .seen = {.end = {interval.end - interval.error, interval.end + interval.error}},
        .interval = interval,
        .context = &context};
    for (; !queue.empty() && queue.front().operation == run[at]; queue.pop_front(), --count_) {
      if (queue.front().nodes != nullptr) queue.front().nodes->read(standIn);
      send(queue.front(), &standIn);
    }
    queue.previousEnd = interval.end;
  }
}

void PendingWork::send(records::GpuWork& work, const timing::Operation* timed) {
  const std::unique_ptr<records::GraphNodes> nodes(work.nodes);
  const std::unique_ptr<records::GpuWork::Many> recipients(work.manyRecipients);
  std::optional<WorkTimes> times;
  if (const std::optional<timing::Interval> whole =
          timed != nullptr ? timed->interval : std::nullopt) {
    times = {partOf(*whole, work.share), &work.operation->context->gpuClock()};
    // Only the end of what came before an event is known.
    if (work.record.common.kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT)
      times->interval.start = whole->end;
    // Who asks for lazy polling expects estimates, and each record says what it is.
    const bool isJudged = !timing::pollsLazily();
    if (isJudged && !nodes && records::isGpuWork(work.record.common.kind))
      doubts_.add(work.record, times->interval);
    if (isJudged && nodes && nodes->times) {
      nodes->forEach(work.record.graph, [&](const records::GpuRecord& record, uint32_t /*stack*/,
                                            const auto* interval) {
        // The nodes of a launch that was not watched are shifted alike, and keep
        // their durations.
        timing::Interval own = *interval;
        if (own.doubt == timing::Doubt::kUnwatched) own.doubt = timing::Doubt::kNone;
        if (records::isGpuWork(record.common.kind)) doubts_.add(record, own);
      });
    }
  } else if (wasCutShort(work)) {
    auto& streams = driver::isDeviceFault(work.operation->seen.status) ? faulted_ : abandoned_;
    streams.try_emplace(work.record.streamId(), kKeptDepth).first->second.add(work);
  }
  for (const records::GpuWork::Recipient& recipient : work.activeRecipients())
    sendWork(work, recipient, times);
  if (work.operation != nullptr) work.operation->release();
}

void PendingWork::sendUnfinished(ClientSlot client) {
  uint64_t sent = 0;
  for (auto& [key, queue] : queues_) {
    for (records::GpuWork& work : queue) {
      const auto recipients = work.activeRecipients();
      const auto found = std::find_if(recipients.begin(), recipients.end(), [&](const auto& each) {
        return each.envelope.client == client;
      });
      if (found == recipients.end()) continue;
      sendWork(work, *found, std::nullopt);
      *found = recipients.back();
      --work.recipientCount;
      ++sent;
    }
  }
  if (sent > 0) {
    warn(diagnostic::kNoTimes,
         "GPU work had not finished at a forced flush, so it is recorded without times; "
         "synchronise first",
         sent);
  }
}

std::vector<Unfinished> PendingWork::unfinished(size_t depth) const {
  if (frozen_) return *frozen_;
  // The poller takes a while to go through work that was cut short, so a stream's may be partly
  // sent, partly about to be, and partly still queued.
  UnfinishedStreams streams = faulted_;
  streams.insert(abandoned_.begin(), abandoned_.end());
  const auto streamWith = [&](uint32_t id) -> UnfinishedStream& {
    return streams.try_emplace(id, depth).first->second;
  };
  for (const auto& [submitted, work] : finished_) {
    if (wasCutShort(work)) streamWith(work.record.streamId()).add(work);
  }
  for (auto next = queues_.begin(); next != queues_.end();) {
    // Each thread that uses the stream has a queue.
    const uint32_t id = next->first.first;
    std::vector<const records::GpuWork*> first;
    size_t count = 0;
    Nanoseconds previousEnd = 0;
    for (; next != queues_.end() && next->first.first == id; ++next) {
      const Queue& queue = next->second;
      const auto from = std::find_if(queue.begin(), queue.end(), [&](const auto& work) {
        return work.operation != nullptr && records::isGpuWork(work.record.common.kind) &&
               (!work.operation->isSettled || wasCutShort(work));
      });
      const auto left = static_cast<size_t>(queue.end() - from);
      std::for_each_n(from, left > depth ? depth + 1 : left,
                      [&](const auto& work) { first.push_back(&work); });
      count += left;
      previousEnd = std::max(previousEnd, queue.previousEnd);
    }
    std::ranges::sort(first, {}, [](const auto* work) { return submissionTimeOf(*work); });
    UnfinishedStream& stream = streamWith(id);
    for (const records::GpuWork* work : first) stream.add(*work, previousEnd);
    stream.addUndescribed(count - first.size());
  }
  std::vector<Unfinished> all;
  for (const auto& [id, stream] : streams) stream.appendTo(all);
  BlockingLaunch::appendAllTo(all);
  return all;
}

bool PendingWork::isNextOnAnyStream(const Filter& filter) const {
  return std::any_of(queues_.begin(), queues_.end(),
                     [&](const auto& entry) { return filter(entry.second.front()); });
}

}  // namespace tracecup::delivery

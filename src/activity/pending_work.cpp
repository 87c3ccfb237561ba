#include "activity/pending_work.h"

#include <algorithm>
#include <utility>

#include "activity/drop.h"
#include "activity/graph_nodes.h"
#include "activity/recording.h"
#include "base/diagnostics.h"
#include "driver/scopes.h"

namespace tracecup::activity {
namespace {

using State = timing::ContextTimer::State;

// A driver makes the program wait long before this, at about a thousand in each stream.
constexpr size_t kMostOperations = size_t{1} << 18U;

// Far longer than the pause after which a chain gets a new start marker.
constexpr Nanoseconds kIdleChainLifetime = kSecond;
constexpr Nanoseconds kLongestWaitForEarlier = 100 * kMillisecond;

void reportDoubts(uint64_t coarse, uint64_t provisional) {
  if (coarse > 0) {
    warn(
        "some GPU times may be off by several microseconds, because the launching thread was slow "
        "or shared its stream, or events timed a graph; this matters only for very short "
        "operations",
        coarse);
  }
  if (provisional > 0) {
    warn(
        "some GPU times use provisional constants and may be off by a few microseconds; load "
        "tracecup before CUDA starts, or synchronise the device once after enabling it, and use "
        "neither CUDA_LAUNCH_BLOCKING nor another tracer",
        provisional);
  }
}

bool anyClientWantsRawTimes() {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    if (Recording::of(slot).wantsRawTimes) return true;
  }
  return false;
}

// In one tight loop, because each read takes a lock in the driver that launches need too.
std::vector<timing::MarkerChain::Times> readFinished(
    const std::deque<GpuWork>& queue, const timing::ContextTimer::ClockAccess& access,
    const timing::Calibration& calibration) {
  std::vector<timing::MarkerChain::Times> finished;
  for (const GpuWork& work : queue) {
    timing::MarkerChain::Times times;
    if (access.state == State::kOpen && !work.sharesMarkers) {
      times = timing::MarkerChain::read(work.markers, access.clock, calibration);
      if (times.last.status == CUDA_ERROR_NOT_READY) break;
    }
    finished.push_back(times);
  }
  return finished;
}

// Reads the times of a graph's nodes too.
std::optional<WorkTimes> timesOf(const GpuWork& work, std::optional<timing::Interval> interval,
                                 timing::GpuClock& clock, const timing::Calibration& calibration) {
  if (!interval) return std::nullopt;
  if (work.nodes != nullptr)
    work.nodes->intervals = work.nodes->run->read(work.markers, clock, calibration);
  const std::optional<uint64_t> gpuTime = clock.gpuTimeAt(interval->end);
  if (!gpuTime) return WorkTimes{*interval, std::nullopt};
  return WorkTimes{*interval, static_cast<Nanoseconds>(*gpuTime) - interval->end};
}

uint64_t coarseRecords(const GpuWork& work, const std::optional<WorkTimes>& times) {
  if (work.nodes == nullptr) return times && times->interval.coarse ? 1 : 0;
  return std::count_if(work.nodes->intervals.begin(), work.nodes->intervals.end(),
                       [](const timing::Interval& each) { return each.coarse; });
}

}  // namespace

void PendingWork::add(const GpuWork& work) {
  const timing::Markers& markers = work.markers;
  Chain& chain = chains_[{markers.timer, markers.streamId, markers.thread}];
  if (count_ >= kMostOperations || (chain.hasGap && work.sharesMarkers)) {
    chain.hasGap = true;
    return drop(work, "over 262144 GPU operations are unfinished");
  }
  // Its start would otherwise be taken from a marker that was dropped.
  chain.queue.emplace_back(work).markers.shared |= std::exchange(chain.hasGap, false);
  chain.lastUsed = markers.markerReturn;
  ++count_;
}

void PendingWork::sendFinished(Order order) {
  const bool mayCallDriver = !onlyThread_ || onlyThread_ == std::this_thread::get_id();
  Nanoseconds earliestUnfinished = INT64_MAX;
  for (auto& [key, chain] : chains_) {
    if (!chain.queue.empty() && mayCallDriver) takeFinished(*std::get<0>(key), chain);
    if (chain.queue.empty() || order == Order::kAtOnce) continue;
    earliestUnfinished = std::min(earliestUnfinished, chain.queue.front().markers.callStart);
  }
  const Nanoseconds now = hostNow();
  std::erase_if(chains_, [now](const auto& entry) {
    return entry.second.queue.empty() && now - entry.second.lastUsed > kIdleChainLifetime;
  });

  for (auto next = finished_.begin(); next != finished_.end(); next = finished_.erase(next)) {
    auto& [submitted, finished] = *next;
    const bool isRecent =
        finished.times && now - finished.times->interval.end < kLongestWaitForEarlier;
    if (submitted > earliestUnfinished && isRecent) break;
    const std::unique_ptr<GraphNodes> nodes(finished.work.nodes);
    for (const GpuWork::Recipient& recipient : finished.work.activeRecipients())
      sender_.send(finished.work, recipient, finished.times);
    --count_;
  }
}

void PendingWork::takeFinished(timing::ContextTimer& timer, Chain& chain) {
  const auto access = timer.accessClock();
  if (access.state == State::kSuspended) return;
  std::optional<driver::InContext> inContext;
  if (access.state == State::kOpen) {
    inContext.emplace(timer.context().handle);
    access.clock.refresh();
    timing::OwnKernels* kernels = timer.kernels();
    if (kernels != nullptr && (timer.hasUsedStamps() || anyClientWantsRawTimes()))
      access.clock.tieStamps(*kernels);
    timer.events().topUp();
    timer.launchers().releaseAbandoned();
  }

  const std::optional<timing::Calibration> measured = timer.calibration();
  const timing::Calibration calibration = measured.value_or(timing::kProvisionalCalibration);
  const auto finished = readFinished(chain.queue, access, calibration);
  uint64_t coarse = 0;
  for (const timing::MarkerChain::Times& times : finished) {
    const GpuWork& work = chain.queue.front();
    if (!work.sharesMarkers) {
      chain.lastTimes =
          timesOf(work, chain.markers.settle(work.markers, times, access, calibration),
                  access.clock, calibration);
    }
    coarse += coarseRecords(work, chain.lastTimes);
    finished_.emplace_hint(finished_.end(), work.markers.callStart,
                           Finished{work, chain.lastTimes});
    chain.queue.pop_front();
  }
  if (!finished.empty()) chain.lastUsed = hostNow();
  reportDoubts(coarse, measured ? 0 : finished.size());
}

void PendingWork::sendUnfinished(ClientSlot client) {
  uint64_t sent = 0;
  for (auto& [key, chain] : chains_) {
    for (GpuWork& work : chain.queue) {
      const auto recipients = work.activeRecipients();
      const auto found = std::find_if(recipients.begin(), recipients.end(), [&](const auto& each) {
        return each.envelope.client == client;
      });
      if (found == recipients.end()) continue;
      sender_.send(work, *found, std::nullopt);
      *found = recipients.back();
      --work.recipientCount;
      ++sent;
    }
  }
  if (sent > 0) {
    warn(
        "GPU work had not finished at a forced flush, so it is recorded without times; "
        "synchronise first",
        sent);
  }
}

bool PendingWork::isNextOnAnyStream(const Filter& filter) const {
  return std::any_of(chains_.begin(), chains_.end(), [&](const auto& entry) {
    return !entry.second.queue.empty() && filter(entry.second.queue.front());
  });
}

}  // namespace tracecup::activity

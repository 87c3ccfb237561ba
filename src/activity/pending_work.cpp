#include "activity/pending_work.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "activity/outbox.h"
#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/scopes.h"
#include "timing/bracket.h"

namespace tracecup::activity {
namespace {

using State = timing::ContextTimer::State;

// Far longer than the pause after which a chain gets a new start marker.
constexpr Nanoseconds kIdleChainLifetime = kSecond;
constexpr Nanoseconds kLongestWaitForEarlier = 100 * kMillisecond;
constexpr std::chrono::microseconds kFirstClockBaseline(200);

timing::Interval partOf(const timing::Interval& whole, Share share) {
  const auto length = static_cast<double>(whole.end - whole.start);
  return {whole.start + rounded(length * share.from), whole.start + rounded(length * share.to)};
}

void reportDoubts(uint64_t coarse, uint64_t provisional) {
  if (coarse > 0) {
    warn(
        "some GPU times may be off by several microseconds, because the launching thread was slow "
        "or shared its stream; this matters only for very short operations",
        coarse);
  }
  if (provisional > 0) {
    warn(
        "some GPU times use provisional constants and may be off by a few microseconds; load "
        "tracecup before CUDA starts, or synchronise the device once after enabling it, and leave "
        "CUDA_LAUNCH_BLOCKING unset",
        provisional);
  }
}

void sendTo(const GpuWork::Recipient& recipient, GpuRecord record, uint64_t start, uint64_t end) {
  const Envelope& envelope = recipient.envelope;
  record.visit([&](auto& typed) {
    typed.kind = recipient.kind;
    typed.start = start;
    typed.end = end;
    if constexpr (requires { typed.completed; }) {
      if (recipient.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) typed.completed = end;
    }
    Outbox::of(envelope.client).add(envelope, bytesOf(typed));
  });
}

}  // namespace

void PendingWork::add(const GpuWork& work) {
  const timing::Markers& markers = work.markers;
  Chain& chain = chains_[{markers.timer, markers.streamId, markers.thread}];
  chain.queue.emplace_back(work).record.visit([&](auto& typed) {
    if constexpr (requires { typed.gridId; }) typed.gridId = ++lastGridId_;
  });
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
        finished.interval && now - finished.interval->end < kLongestWaitForEarlier;
    if (submitted > earliestUnfinished && isRecent) break;
    send(finished);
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
    timer.events().topUp();
  }

  const std::optional<timing::Calibration> measured = timer.calibration();
  const timing::Calibration calibration = measured.value_or(timing::kProvisionalCalibration);
  const std::vector<MarkerTimes> finished = readFinished(chain, access, calibration.idleLead);
  uint64_t coarse = 0;
  for (const MarkerTimes& times : finished) {
    const GpuWork& work = chain.queue.front();
    if (!work.sharesMarkers) settle(chain, times, access, calibration);
    coarse += chain.lastInterval && chain.lastInterval->coarse ? 1 : 0;
    finished_.emplace_hint(finished_.end(), work.markers.callStart,
                           Finished{work, chain.lastInterval});
    chain.queue.pop_front();
  }
  if (!finished.empty()) chain.lastUsed = hostNow();
  reportDoubts(coarse, measured ? 0 : finished.size());
}

// In one tight loop, because each read takes a lock in the driver that launches need too.
std::vector<PendingWork::MarkerTimes> PendingWork::readFinished(
    const Chain& chain, const timing::ContextTimer::ClockAccess& access, Nanoseconds idleLead) {
  std::vector<MarkerTimes> finished;
  for (const GpuWork& work : chain.queue) {
    const timing::Markers& markers = work.markers;
    MarkerTimes times;
    if (access.state == State::kOpen && markers.last() != nullptr && !work.sharesMarkers) {
      times.last = access.clock.read(markers.last(), markers.markerReturn + idleLead);
      if (times.last.status == CUDA_ERROR_NOT_READY) break;
      if (markers.before != nullptr) {
        const auto before = access.clock.read(markers.before, markers.callStart);
        if (before.status == CUDA_SUCCESS) times.before = before.time;
      }
    }
    finished.push_back(times);
  }
  return finished;
}

// Sets the chain's last interval to that of its next operation, and recycles the events.
void PendingWork::settle(Chain& chain, const MarkerTimes& times,
                         const timing::ContextTimer::ClockAccess& access,
                         const timing::Calibration& calibration) {
  const timing::Markers& markers = chain.queue.front().markers;
  const std::optional<Nanoseconds> previous = std::exchange(chain.lastMarker, std::nullopt);
  chain.lastInterval.reset();
  if (access.state == State::kClosed) {
    return warn(
        "GPU work had not finished when its context was destroyed; it is recorded without times");
  }
  if (times.last.status != CUDA_SUCCESS) {
    if (markers.last() != nullptr) {
      warn(formatted(
          "the time of some GPU work could not be read ({}); it is recorded without times",
          driver::errorName(times.last.status)));
    }
    return timing::discard(markers);
  }

  const auto reached = markers.before != nullptr ? times.before : previous;
  chain.lastInterval = timing::estimate(markers, reached, times.last.time, calibration);
  chain.lastInterval->coarse |= !access.clock.isAnchored();
  chain.lastMarker = times.last.time;
  if (markers.after != nullptr) markers.timer->events().giveBack(markers.before);
  access.clock.retire(markers.last(), times.last.time);
}

void PendingWork::send(Finished& finished) {
  for (const GpuWork::Recipient& recipient : finished.work.activeRecipients()) {
    const Envelope& envelope = recipient.envelope;
    if (envelope.generation != Recording::of(envelope.client).generation()) continue;
    if (!finished.interval) {
      sendTo(recipient, finished.work.record, 0, 0);
      continue;
    }
    const timing::Interval interval = partOf(*finished.interval, finished.work.share);
    const timing::ClockMap& clock = clockOf(envelope.client, interval.end);
    const uint64_t start =
        std::max({clock.convert(interval.start), recipient.callStart, uint64_t{1}});
    const uint64_t duration = clock.convertDuration(interval.end - interval.start);
    sendTo(recipient, finished.work.record, start, start + std::max<uint64_t>(duration, 1));
  }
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
      sendTo(*found, work.record, 0, 0);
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

void PendingWork::startClock(ClientSlot client) { clockOf(client, hostNow()); }

const timing::ClockMap& PendingWork::clockOf(ClientSlot client, Nanoseconds upTo) {
  ClientClock& clock = clocks_[client];
  if (const auto source = Recording::of(client).clock.load(); source != clock.source) {
    clock = {source, timing::ClockMap(source != nullptr)};
    // A rate takes two samples.
    clock.map.add(timing::ClockMap::sample(source));
    std::this_thread::sleep_for(kFirstClockBaseline);
    clock.map.add(timing::ClockMap::sample(source));
  }
  if (clock.map.isStale(upTo)) clock.map.add(timing::ClockMap::sample(clock.source));
  return clock.map;
}

}  // namespace tracecup::activity

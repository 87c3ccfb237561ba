#include "activity/pending_work.h"

#include <algorithm>

#include "activity/outbox.h"
#include "base/diagnostics.h"
#include "driver/scopes.h"
#include "timing/bracket.h"
#include "base/format.h"

namespace tracecup::activity {
namespace {

using State = timing::ContextTimer::State;

// Far longer than the pause after which a chain gets a new start marker.
constexpr Nanoseconds kIdleChainLifetime = kSecond;

timing::Interval partOf(const timing::Interval& whole, Share share) {
  const auto length = static_cast<double>(whole.end - whole.start);
  return {whole.start + rounded(length * share.from), whole.start + rounded(length * share.to)};
}

void sendTo(const Envelope& envelope, GpuRecord record, uint64_t start, uint64_t end) {
  record.visit([&](auto& typed) {
    typed.start = start;
    typed.end = end;
    if constexpr (requires { typed.completed; }) typed.completed = end;
    Outbox::of(envelope.client).add(envelope, bytesOf(typed));
  });
}

}  // namespace

void PendingWork::add(const GpuWork& work) {
  const timing::Markers& markers = work.markers;
  Chain& chain = chains_[{markers.timer, markers.streamId, markers.thread}];
  chain.queue.push_back(work);
  chain.lastUsed = markers.markerReturn;
  ++count_;
}

void PendingWork::sendFinished() {
  for (auto& [key, chain] : chains_) {
    if (!chain.queue.empty()) takeFinished(*key.timer, chain);
  }
  const Nanoseconds now = hostNow();
  std::erase_if(chains_, [now](const auto& entry) {
    return entry.second.queue.empty() && now - entry.second.lastUsed > kIdleChainLifetime;
  });

  std::vector<Finished*> inOrder;
  for (Finished& finished : finished_) inOrder.push_back(&finished);
  std::stable_sort(inOrder.begin(), inOrder.end(), [](const Finished* a, const Finished* b) {
    return a->work.markers.callStart < b->work.markers.callStart;
  });
  for (Finished* finished : inOrder) send(*finished);
  count_ -= finished_.size();
  finished_.clear();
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

  const std::optional<timing::Calibration> calibration = timer.calibration();
  const size_t before = finished_.size();
  while (!chain.queue.empty()) {
    if (!chain.queue.front().sharesMarkers &&
        !timeNext(chain, access, calibration.value_or(timing::kProvisionalCalibration))) {
      break;
    }
    finished_.push_back({chain.queue.front(), chain.lastInterval});
    chain.queue.pop_front();
    chain.lastUsed = hostNow();
  }

  const auto taken = std::span(finished_).subspan(before);
  const auto coarse = std::count_if(taken.begin(), taken.end(), [](const Finished& each) {
    return each.interval && each.interval->coarse;
  });
  if (coarse > 0) {
    warn(
        "some GPU times may be off by several microseconds, because the launching thread was slow "
        "or shared its stream; this matters only for very short operations",
        static_cast<uint64_t>(coarse));
  }
  if (!calibration && !taken.empty()) {
    warn(
        "some GPU times use provisional constants and may be off by a few microseconds; load "
        "tracecup before CUDA starts, or synchronise the device once after enabling it, and leave "
        "CUDA_LAUNCH_BLOCKING unset",
        taken.size());
  }
}

// Sets the chain's last interval to that of its next operation. False if that has not finished.
bool PendingWork::timeNext(Chain& chain, const timing::ContextTimer::ClockAccess& access,
                           const timing::Calibration& calibration) {
  const timing::Markers& markers = chain.queue.front().markers;
  const auto giveUp = [&] {
    if (access.state == State::kOpen) timing::discard(markers);
    chain.lastInterval.reset();
    chain.lastMarker.reset();
    return true;
  };
  if (markers.after == nullptr) return giveUp();
  if (access.state == State::kClosed) {
    warn("GPU work had not finished when its context was destroyed; it is recorded without times");
    return giveUp();
  }

  const auto after = access.clock.read(markers.after, markers.markerReturn + calibration.idleLead);
  if (after.status == CUDA_ERROR_NOT_READY) return false;
  if (after.status != CUDA_SUCCESS) {
    warn(formatted("the time of some GPU work could not be read ({}); it is recorded without times",
                     driver::errorName(after.status)));
    return giveUp();
  }

  std::optional<Nanoseconds> reached = chain.lastMarker;
  if (markers.before != nullptr) {
    const auto before = access.clock.read(markers.before, markers.callStart);
    reached = before.status == CUDA_SUCCESS ? std::optional(before.time) : std::nullopt;
    markers.timer->events().giveBack(markers.before);
  }
  chain.lastInterval = timing::estimate(markers, reached, after.time, calibration);
  chain.lastInterval->coarse |= !access.clock.isAnchored();
  chain.lastMarker = after.time;
  access.clock.retire(markers.after, after.time);
  return true;
}

void PendingWork::send(Finished& finished) {
  for (const auto& [envelope, callStart] : finished.work.activeRecipients()) {
    if (envelope.generation != Recording::of(envelope.client).generation()) continue;
    if (!finished.interval) {
      sendTo(envelope, finished.work.record, 0, 0);
      continue;
    }
    const timing::Interval interval = partOf(*finished.interval, finished.work.share);
    const timing::ClockMap& clock = clockOf(envelope.client, interval.end);
    const uint64_t start = std::max({clock.convert(interval.start), callStart, uint64_t{1}});
    const uint64_t duration = clock.convertDuration(interval.end - interval.start);
    sendTo(envelope, finished.work.record, start, start + std::max<uint64_t>(duration, 1));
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
      sendTo(found->envelope, work.record, 0, 0);
      *found = recipients.back();
      --work.recipientCount;
      ++sent;
    }
  }
  if (sent > 0) {
    warn("GPU work had not finished at a forced flush, so it is recorded without times; "
         "synchronise first", sent);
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
  }
  if (clock.map.isStale(upTo)) clock.map.add(timing::ClockMap::sample(clock.source));
  return clock.map;
}

}  // namespace tracecup::activity

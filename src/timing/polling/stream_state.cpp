#include "timing/polling/stream_state.h"

#include <algorithm>

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kCrowdMemory = kSecond;

// A stamp takes a place in the launch queue. A stream that stands still may be waiting for the
// host, which must then be able to queue as much as it can untraced.
constexpr uint32_t kMostStampsWithoutProgress = 16;
constexpr Nanoseconds kProgressLifetime = kMillisecond;

}  // namespace

void StreamState::noteEnd(Nanoseconds progress) {
  // Relaxed: it is only a hint.
  lastProgress_.store(progress, std::memory_order_relaxed);
  // Pairs with the load in unfinished(), so that the poller's hold on this object is seen first.
  finished_.store(finished_ + 1, std::memory_order_release);
}

uint64_t StreamState::unfinished() const {
  const uint64_t finished = finished_;
  return submitted_ - finished;
}

void StreamState::addToContextLoad(Load change) {
  std::atomic<Load>& total = context_.load();
  for (Load old = total; !total.compare_exchange_weak(old, old + change);) {
  }
}

void StreamState::raiseLoad(const Submitted& submitted) {
  for (Load old = load_;;) {
    // Even a copy counts, so that other streams know that they are not alone.
    const Load raised{std::max(old.blocks, submitted.load.blocks),
                      std::max({old.shares, submitted.load.shares, 1U})};
    if (raised == old) return;
    if (!load_.compare_exchange_weak(old, raised)) continue;
    if (old == Load{}) ++context_.loadedStreams();
    return addToContextLoad(raised - old);
  }
}

void StreamState::withdrawLoad() {
  const Load old = load_.exchange({});
  if (old != Load{}) --context_.loadedStreams();
  addToContextLoad(Load{} - old);
}

Load StreamState::loadOfOtherStreams() const {
  const Load others = context_.load().load() - load_;
  // The two are not changed at once.
  const bool isNegative = others.blocks > INT32_MAX || others.shares > INT32_MAX;
  return isNegative ? Load{} : others;
}

bool StreamState::expectsCrowd(Nanoseconds now) const {
  return now - lastCrowd_ < kCrowdMemory && unfinished() > 1;
}

bool StreamState::mayStamp(Nanoseconds now) {
  if (const uint64_t finished = finished_; finished != finishedAtLastStamp_) {
    finishedAtLastStamp_ = finished;
    stampsSinceProgress_ = 0;
  }
  return stampsSinceProgress_ < kMostStampsWithoutProgress ||
         now - lastProgress_ < kProgressLifetime;
}

}  // namespace tracecup::timing

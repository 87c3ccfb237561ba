#include "timing/timeline.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/per_thread.h"

namespace tracecup::timing {
namespace {

using model::StreamOrder;

constinit std::atomic<uint64_t> epoch = 1;

class Timelines {
 public:
  std::shared_ptr<Timeline> of(const model::Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (byId_.size() >= pruneAt_) prune();
    auto& timeline = byId_[stream.id];
    if (!timeline || timeline->stream().context != stream.context) {
      timeline = std::make_shared<Timeline>(stream);
    }
    return timeline;
  }

 private:
  static constexpr size_t kFewStreams = 256;

  // Per-thread streams end without a call that we could see. Forgetting a live stream is harmless:
  // its next operation gets a start marker.
  void prune() {
    std::erase_if(byId_, [](const auto& entry) { return entry.second.use_count() == 1; });
    pruneAt_ = byId_.size() + kFewStreams;
  }

  std::mutex mutex_;
  std::unordered_map<uint64_t, std::shared_ptr<Timeline>> byId_;
  size_t pruneAt_ = kFewStreams;
};

struct RecentTimelines {
  uint64_t handleEpoch = 0;
  std::array<std::shared_ptr<Timeline>, 16> byId;
};

}  // namespace

std::shared_ptr<Timeline> Timeline::of(CUstream handle) {
  if (!model::executesWork(handle)) return nullptr;
  const std::optional<uint64_t> id = model::streamIdOf(handle);
  if (!id) return nullptr;

  RecentTimelines& recent = PerThread<RecentTimelines>::get();
  if (const uint64_t now = model::handleEpoch; now != recent.handleEpoch) recent = {now, {}};
  std::shared_ptr<Timeline>& cached = recent.byId[*id % recent.byId.size()];
  if (!cached || cached->stream().id != *id) {
    const std::optional<model::Stream> stream = model::describeStream(handle);
    cached = stream ? perProcess<Timelines>().of(*stream) : nullptr;
  }
  return cached;
}

Timeline::~Timeline() {
  for (CUevent event : eventStock) timer_.events().giveBack(event);
}

void Timeline::breakAll() { ++epoch; }

Timeline::Position Timeline::position() const {
  Position position{.own = sequence_, .epoch = epoch};
  if (stream_.order == StreamOrder::kLegacy) position.implicit = timer_.activity().onBlockingStreams;
  if (stream_.order == StreamOrder::kBlocking) position.implicit = timer_.activity().onLegacyStream;
  return position;
}

uint64_t Timeline::advance() {
  if (stream_.order == StreamOrder::kLegacy) ++timer_.activity().onLegacyStream;
  if (stream_.order == StreamOrder::kBlocking) ++timer_.activity().onBlockingStreams;
  return ++sequence_;
}

// Counted at both ends, so that any marker recorded during the call is seen to be in doubt.
UnmarkedWork::UnmarkedWork(CUstream stream) : timeline_(Timeline::of(stream)) {
  if (!timeline_) return;
  if (timeline_->timer().awaitsCalibration()) submitting_ = timeline_->timer().announceSubmission();
  timeline_->advance();
}

UnmarkedWork::~UnmarkedWork() {
  if (timeline_) timeline_->advance();
}

}  // namespace tracecup::timing

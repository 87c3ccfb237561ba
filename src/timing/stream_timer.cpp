#include "timing/stream_timer.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/per_thread.h"
#include "driver/driver.h"

namespace tracecup::timing {
namespace {

using model::StreamOrder;

constinit std::atomic<uint64_t> breaks = 1;

constexpr size_t kLargestStock = 64;
// A guess at how much of the driver's object a recording touches. A wrong one costs only speed.
constexpr size_t kEventBytes = 256;
constexpr Nanoseconds kCrowdMemory = kSecond;

// A stamp takes a place in the launch queue. A stream that stands still may be waiting for the
// host, which must then be able to queue as much as it can untraced.
constexpr uint32_t kMostStampsWithoutProgress = 16;
constexpr Nanoseconds kProgressLifetime = kMillisecond;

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
  // its next operation is not chained.
  void prune() {
    std::erase_if(byId_, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->unfinished() == 0;
    });
    pruneAt_ = byId_.size() + kFewStreams;
  }

  std::mutex mutex_;
  std::unordered_map<uint64_t, std::shared_ptr<Timeline>> byId_;
  size_t pruneAt_ = kFewStreams;
};

struct Recent {
  CUstream handle = nullptr;
  // What a built-in handle stands for depends on the current context.
  CUcontext context = nullptr;
  uint64_t epoch = 0;
  std::shared_ptr<Timeline> timeline;
};

constexpr size_t kRecentStreams = 61;

[[gnu::cold, gnu::noinline]] std::shared_ptr<Timeline> lookUp(CUstream handle) {
  if (!model::executesWork(handle)) return nullptr;
  const std::optional<model::Stream> stream = model::describeStream(handle);
  return stream ? perProcess<Timelines>().of(*stream) : nullptr;
}

}  // namespace

const std::shared_ptr<Timeline>& Timeline::of(CUstream handle) {
  CUcontext context = nullptr;
  if (model::isBuiltIn(handle)) driver::cuCtxGetCurrent(&context);
  const uint64_t now = model::handleEpoch + model::streamEpoch;
  auto& all = PerThread<std::array<Recent, kRecentStreams>>::get();
  Recent& recent = all[reinterpret_cast<uintptr_t>(handle) % kRecentStreams];
  if (!recent.timeline || recent.handle != handle || recent.context != context ||
      recent.epoch != now) {
    recent = {handle, context, now, lookUp(handle)};
  }
  return recent.timeline;
}

Timeline::~Timeline() {
  for (Operation* operation : stock_) timer_.operations().giveBack(operation);
}

Operation* Timeline::takeOperation(bool fromStock) {
  std::vector<Operation*> single;
  std::vector<Operation*>& stock = fromStock ? stock_ : single;
  // It grows with use, since a program may have thousands of streams that do little.
  if (stock.empty())
    timer_.operations().takeInto(stock,
                                 fromStock ? std::min(submitted_ / 4 + 1, kLargestStock) : 1);
  if (stock.empty()) return nullptr;
  Operation* operation = stock.back();
  stock.pop_back();
  // Other threads were the last to touch these. Each is fetched a launch before it is needed.
  if (!stock.empty()) {
    prefetchForWriting(stock.back()->startEvent, kEventBytes);
    prefetchForWriting(stock.back()->endEvent, kEventBytes);
  }
  if (stock.size() > 1) prefetchForWriting(stock[stock.size() - 2], sizeof(Operation));
  return operation;
}

void Timeline::noteEnd(Nanoseconds progress) {
  // Relaxed: it is only a hint.
  lastProgress_.store(progress, std::memory_order_relaxed);
  // Pairs with the load in unfinished(), so that the poller's hold on this object is seen first.
  finished_.store(finished_ + 1, std::memory_order_release);
}

uint64_t Timeline::unfinished() const {
  const uint64_t finished = finished_;
  return submitted_ - finished;
}

void Timeline::addToContextLoad(Load change) {
  std::atomic<Load>& total = timer_.load();
  for (Load old = total; !total.compare_exchange_weak(old, old + change);) {
  }
}

void Timeline::raiseLoad(const Submitted& submitted) {
  for (Load old = load_;;) {
    // Even a copy counts, so that other streams know that they are not alone.
    const Load raised{std::max(old.blocks, submitted.load.blocks),
                      std::max({old.shares, submitted.load.shares, 1U})};
    if (raised == old) return;
    if (load_.compare_exchange_weak(old, raised)) return addToContextLoad(raised - old);
  }
}

void Timeline::withdrawLoad() { addToContextLoad(Load{} - load_.exchange({})); }

Load Timeline::loadOfOtherStreams() const {
  const Load others = timer_.load().load() - load_;
  // The two are not changed at once.
  const bool isNegative = others.blocks > INT32_MAX || others.shares > INT32_MAX;
  return isNegative ? Load{} : others;
}

bool Timeline::expectsCrowd(Nanoseconds now) const {
  return now - lastCrowd_ < kCrowdMemory && unfinished() > 1;
}

bool Timeline::mayStamp(Nanoseconds now) {
  if (const uint64_t finished = finished_; finished != finishedAtLastStamp_) {
    finishedAtLastStamp_ = finished;
    stampsSinceProgress_ = 0;
  }
  return stampsSinceProgress_ < kMostStampsWithoutProgress ||
         now - lastProgress_ < kProgressLifetime;
}

void Timeline::breakAll() { ++breaks; }

uint64_t Timeline::epoch() { return breaks; }

Timeline::Position Timeline::position() const {
  Position position{.disturbances = disturbances_, .epoch = breaks};
  const ContextTimer::Activity& activity = timer_.activity();
  if (stream_.order == StreamOrder::kLegacy) position.implicitWork = activity.onBlockingStreams;
  if (stream_.order == StreamOrder::kBlocking) position.implicitWork = activity.onLegacyStream;
  return position;
}

void Timeline::announceWork(Nanoseconds now) {
  if (stream_.order == StreamOrder::kNonBlocking) return;
  ContextTimer::Activity& activity = timer_.activity();
  auto& latest =
      stream_.order == StreamOrder::kLegacy ? activity.onLegacyStream : activity.onBlockingStreams;
  // Relaxed: the driver's lock orders it against any launch that has to wait for this work.
  latest.store(now, std::memory_order_relaxed);
}

void Timeline::disturb() {
  ++disturbances_;
  announceWork(hostNow());
}

// Disturbed at both ends, so that any operation submitted during the call is seen to be in doubt.
UntimedWork::UntimedWork(CUstream stream) : timeline_(Timeline::of(stream)) {
  if (!timeline_) return;
  pass_ = timeline_->timer().gate().tryEnter();
  if (!pass_) pass_ = timeline_->timer().gate().enter();
  timeline_->disturb();
}

UntimedWork::~UntimedWork() {
  if (timeline_) timeline_->disturb();
}

}  // namespace tracecup::timing

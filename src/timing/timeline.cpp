#include "timing/timeline.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/per_thread.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

using model::StreamOrder;

constinit std::atomic<uint64_t> epoch = 1;
constinit std::atomic<bool> anyStreamHadStamps = false;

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
  for (CUevent event : eventStock) timer_.events().giveBack(event);
  timer_.launchers().giveBack(launcher_);
}

void Timeline::retire(CUstream handle) {
  const std::shared_ptr<Timeline> timeline = anyStreamHadStamps ? lookUp(handle) : nullptr;
  if (!timeline || !timeline->lock.tryLockFor(0)) return;
  timeline->timer_.launchers().giveBack(std::exchange(timeline->launcher_, nullptr));
  timeline->lock.unlock();
}

StampLauncher* Timeline::stampLauncher(CUstream handle) {
  OwnKernels* kernels = timer_.stampKernels();
  if (kernels == nullptr || !kernels->stampsCanWait) return nullptr;
  if (launchesBeforeStamps_ != 0) {
    --launchesBeforeStamps_;
    return nullptr;
  }
  CUcontext current = nullptr;
  driver::cuCtxGetCurrent(&current);
  if (current != stream_.context->handle) return nullptr;
  if (attributeEpoch_ != model::streamAttributeEpoch) reconsiderStamps(*kernels, handle);
  return launcher_;
}

void Timeline::reconsiderStamps(OwnKernels& kernels, CUstream handle) {
  attributeEpoch_ = model::streamAttributeEpoch;
  if (model::shapesLaunches(handle)) {
    timer_.launchers().giveBack(std::exchange(launcher_, nullptr));
  } else if (launcher_ == nullptr) {
    anyStreamHadStamps = true;
    timer_.noteUseOfStamps();
    launcher_ = timer_.launchers().take(kernels);
  }
}

bool Timeline::isBehind() const {
  const auto& [event, stamps] = ends_[endCount_ % ends_.size()];
  if (event == nullptr) return stamps != nullptr && stamps->isAwaited();
  const driver::RelaxedCapture relaxed;
  return driver::cuEventQuery(event) == CUDA_ERROR_NOT_READY;
}

void Timeline::breakAll() { ++epoch; }

Timeline::Position Timeline::position() const {
  Position position{.disturbances = disturbances_, .epoch = epoch};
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

// Disturbed at both ends, so that any marker recorded during the call is seen to be in doubt.
UnmarkedWork::UnmarkedWork(CUstream stream) : timeline_(Timeline::of(stream)) {
  if (!timeline_) return;
  if (timeline_->timer().awaitsCalibration()) submitting_ = timeline_->timer().announceSubmission();
  timeline_->disturb();
}

UnmarkedWork::~UnmarkedWork() {
  if (timeline_) timeline_->disturb();
}

}  // namespace tracecup::timing

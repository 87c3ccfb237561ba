#include "timing/stream_timer.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/per_thread.h"
#include "driver/driver.h"
#include "model/epochs.h"

namespace tracecup::timing {
namespace {

using model::StreamOrder;

constexpr size_t kLargestStock = 64;
// A guess at how much of the driver's object a recording touches. A wrong one costs only speed.
constexpr size_t kEventBytes = 256;
class StreamTimers {
 public:
  std::shared_ptr<StreamTimer> of(const model::Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (byId_.size() >= pruneAt_) prune();
    auto& streamTimer = byId_[stream.id];
    if (!streamTimer || streamTimer->stream().context != stream.context) {
      streamTimer = std::make_shared<StreamTimer>(stream);
    }
    return streamTimer;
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
  std::unordered_map<uint64_t, std::shared_ptr<StreamTimer>> byId_;
  size_t pruneAt_ = kFewStreams;
};

struct Recent {
  CUstream handle = nullptr;
  // What a built-in handle stands for depends on the current context.
  CUcontext context = nullptr;
  uint64_t epoch = 0;
  std::shared_ptr<StreamTimer> streamTimer;
};

constexpr size_t kRecentStreams = 61;

[[gnu::cold, gnu::noinline]] std::shared_ptr<StreamTimer> lookUp(CUstream handle) {
  if (!model::executesWork(handle)) return nullptr;
  const std::optional<model::Stream> stream = model::describeStream(handle);
  return stream ? perProcess<StreamTimers>().of(*stream) : nullptr;
}

}  // namespace

const std::shared_ptr<StreamTimer>& StreamTimer::of(CUstream handle) {
  CUcontext context = nullptr;
  if (model::isBuiltIn(handle)) driver::cuCtxGetCurrent(&context);
  const uint64_t now = model::handleEpoch() + model::streamEpoch();
  auto& all = PerThread<std::array<Recent, kRecentStreams>>::get();
  Recent& recent = all[reinterpret_cast<uintptr_t>(handle) % kRecentStreams];
  if (!recent.streamTimer || recent.handle != handle || recent.context != context ||
      recent.epoch != now) {
    recent = {handle, context, now, lookUp(handle)};
  }
  return recent.streamTimer;
}

StreamTimer::~StreamTimer() {
  for (Operation* operation : stock_) timer_.operations().giveBack(operation);
}

Operation* StreamTimer::takeOperation(bool fromStock) {
  std::vector<Operation*> single;
  std::vector<Operation*>& stock = fromStock ? stock_ : single;
  // It grows with use, since a program may have thousands of streams that do little.
  if (stock.empty())
    timer_.operations().takeInto(stock,
                                 fromStock ? std::min(submissions() / 4 + 1, kLargestStock) : 1);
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

StreamTimer::Position StreamTimer::position() const {
  Position position{.disturbances = disturbances_, .epoch = unseenWorkEpoch()};
  const ContextTimer::Activity& activity = timer_.activity();
  if (stream_.order == StreamOrder::kLegacy) position.implicitWork = activity.onBlockingStreams;
  if (stream_.order == StreamOrder::kBlocking) position.implicitWork = activity.onLegacyStream;
  return position;
}

void StreamTimer::announceWork(Nanoseconds now) {
  if (stream_.order == StreamOrder::kNonBlocking) return;
  ContextTimer::Activity& activity = timer_.activity();
  auto& latest =
      stream_.order == StreamOrder::kLegacy ? activity.onLegacyStream : activity.onBlockingStreams;
  // Relaxed: the driver's lock orders it against any launch that has to wait for this work.
  latest.store(now, std::memory_order_relaxed);
}

void StreamTimer::disturb() {
  ++disturbances_;
  announceWork(hostNow());
}

// Disturbed at both ends, so that any operation submitted during the call is seen to be in doubt.
UntimedWork::UntimedWork(CUstream stream) : streamTimer_(StreamTimer::of(stream)) {
  if (!streamTimer_) return;
  pass_ = streamTimer_->contextTimer().gate().tryEnter();
  if (!pass_) pass_ = streamTimer_->contextTimer().gate().enter();
  streamTimer_->disturb();
}

UntimedWork::~UntimedWork() {
  if (streamTimer_) streamTimer_->disturb();
}

}  // namespace tracecup::timing

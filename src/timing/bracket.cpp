#include "timing/bracket.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/format.h"
#include "base/prefetch.h"
#include "base/thread_identity.h"
#include "driver/driver.h"

namespace tracecup::timing {
namespace {

// The other thread may be inside a blocking call that ends only once this thread goes on.
constexpr Nanoseconds kLongestWaitForStream = kMillisecond;

// After a pause the code that records an event is out of the CPU's caches, and a slow marker makes
// a short kernel look long. A start marker warms it.
constexpr Nanoseconds kLongestChainPause = kMillisecond;

// A guess at how much of the driver's object a recording touches. A wrong one costs only speed.
constexpr size_t kEventBytes = 256;

}  // namespace

Bracket::Bracket(CUstream stream, Progress progress)
    : handle_(stream), timeline_(Timeline::of(stream).get()) {
  if (timeline_ == nullptr) return;
  ContextTimer& timer = timeline_->timer();
  if (timer.awaitsCalibration()) submitting_ = timer.announceSubmission();
  alone_ = timeline_->lock.tryLockFor(kLongestWaitForStream);
  if (!alone_) timeline_->disturb();

  markers_.timer = &timer;
  markers_.streamId = timeline_->stream().id;
  markers_.thread = ThreadIdentity::current().serial;
  markers_.progress = progress;
  markers_.callStart = hostNow();
  position_ = timeline_->position();

  // A stream begins to capture only through a call that breaks its chain.
  chained_ = continuesChain();
  if (!chained_ && !model::executesWork(handle_)) {
    releaseStream();
    timeline_ = nullptr;
    return;
  }
  timeline_->announceWork(markers_.callStart);
}

bool Bracket::considerStamps(bool overlapsPrevious) {
  launcher_ = alone_ ? timeline_->stampLauncher(handle_) : nullptr;
  if (launcher_ == nullptr) return false;
  markers_.overlaps = overlapsPrevious;
  // Any other marker would end the overlap, so this takes a stamp as soon as the GPU is behind.
  backlogged_ = launcher_->isBacklogged() || (overlapsPrevious && timeline_->isBehind());
  return !(backlogged_ && chained_);
}

bool Bracket::enclose(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  markers_.stamps = launcher_->enclose(kernel, handle_);
  if (markers_.stamps == nullptr) {
    // A reference may now lie between the last marker and the kernel.
    chained_ &= !launcher_->hasEnclosedReference();
    return false;
  }
  markers_.method = Method::kEnclosingStamps;
  markers_.reference = launcher_->takeEnclosedReference();
  return true;
}

void Bracket::mark() {
  if (timeline_ == nullptr) return;
  if (!chained_) {
    markers_.before = takeEvent();
    record(markers_.before);
    markers_.shared = markers_.before == nullptr;
    markers_.callStart = hostNow();
  }
  // The call itself shows when blocking work ends, and nobody should wait for it here.
  if (markers_.progress == Progress::kFinished) {
    timeline_->disturb();
    releaseStream();
    return;
  }
  if (backlogged_) return;
  // The worker was the last to touch the event. The call hides the time to fetch it back.
  markers_.after = takeEvent();
  prefetchForWriting(markers_.after, kEventBytes);
}

Bracket::~Bracket() {
  if (timeline_ == nullptr || markers_.timer == nullptr) return;
  // The call failed. A start marker may be on the stream, and its time will never be read.
  timeline_->disturb();
  releaseStream();
  discard(markers_);
}

void Bracket::releaseStream() {
  if (std::exchange(alone_, false)) timeline_->lock.unlock();
}

bool Bracket::continuesChain() const {
  const Timeline::Tail& tail = timeline_->tail;
  return alone_ && markers_.isQueued() && tail.position == position_ &&
         tail.thread == markers_.thread && markers_.callStart - tail.recorded < kLongestChainPause;
}

void Bracket::markEnd() {
  markers_.callReturn = hostNow();
  // During a long call other threads may have queued work, or begun a capture, that a marker on
  // this stream would now wait for or break.
  if (markers_.progress == Progress::kStarted &&
      (timeline_->position() != position_ || !model::executesWork(handle_))) {
    timeline_->timer().events().giveBack(std::exchange(markers_.after, nullptr));
    markers_.progress = Progress::kFinished;
    markers_.shared = true;
  }
  if (backlogged_) {
    markers_.stamps = launcher_->follow(handle_);
    if (markers_.stamps != nullptr) {
      markers_.method = Method::kFollowingStamp;
      // It would end an overlap.
      if (!markers_.overlaps && launcher_->isFollowedReferenceDue()) followWithReference();
    } else {
      markers_.after = takeEvent();
    }
  }
  record(markers_.after);
  markers_.markerReturn = hostNow();
}

void Bracket::followWithReference() {
  markers_.reference = launcher_->followReference(handle_);
  // Its kernel may have been launched without its stamp.
  if (markers_.reference == nullptr) timeline_->disturb();
}

Markers Bracket::close() {
  if (markers_.method == Method::kEnclosingStamps) {
    // The stamps tell all, so the clock is not read again.
    markers_.markerReturn = markers_.callReturn = markers_.callStart + 1;
  } else {
    markEnd();
  }
  timeline_->announceWork(markers_.markerReturn);
  if (markers_.progress != Progress::kFinished)
    markers_.shared |= !alone_ || timeline_->position() != position_;
  if ((markers_.after != nullptr || markers_.stamps != nullptr) && !markers_.shared) {
    timeline_->tail = {position_, markers_.thread, markers_.markerReturn};
    timeline_->noteEnd(markers_);
  } else {
    timeline_->disturb();
  }
  releaseStream();
  const Markers closed = markers_;
  markers_.timer = nullptr;
  return closed;
}

CUevent Bracket::takeEvent() {
  EventPool& events = timeline_->timer().events();
  return alone_ ? events.takeThrough(timeline_->eventStock) : events.take();
}

void Bracket::record(CUevent& event) {
  if (event == nullptr) return;
  // This needs no relaxed capture mode: it is as safe as the launch beside it.
  const CUresult result = driver::cuEventRecord(event, handle_);
  if (result == CUDA_SUCCESS) return;
  timeline_->timer().events().giveBack(std::exchange(event, nullptr));
  warn(formatted("a timing event could not be recorded ({}); GPU work is recorded without times",
                 driver::errorName(result)));
}

void discard(const Markers& markers) {
  if (markers.timer == nullptr) return;
  markers.timer->events().giveBack(markers.before);
  markers.timer->events().giveBack(markers.after);
  markers.timer->launchers().abandon(markers.stamps);
  markers.timer->launchers().abandon(markers.reference);
}

}  // namespace tracecup::timing

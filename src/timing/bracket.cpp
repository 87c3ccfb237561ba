#include "timing/bracket.h"

#include <chrono>
#include <utility>

#include "base/diagnostics.h"
#include "base/prefetch.h"
#include "base/thread_identity.h"
#include "driver/scopes.h"
#include "base/format.h"

namespace tracecup::timing {
namespace {

// The other thread may be inside a blocking call that ends only once this thread goes on.
constexpr std::chrono::milliseconds kLongestWaitForStream(2);

// After a pause the code that records an event is out of the CPU's caches, and a slow marker makes
// a short kernel look long. A start marker warms it.
constexpr Nanoseconds kLongestChainPause = kMillisecond;

// A guess at how much of the driver's object a recording touches. A wrong one costs only speed.
constexpr size_t kEventBytes = 256;

}  // namespace

Bracket::Bracket(CUstream stream, Progress progress)
    : handle_(stream), timeline_(Timeline::of(stream)) {
  if (!timeline_) return;
  ContextTimer& timer = timeline_->timer();
  if (timer.awaitsCalibration()) submitting_ = timer.announceSubmission();
  alone_ = std::unique_lock(timeline_->mutex, std::try_to_lock);
  // The system clock, because sanitizers do not follow a wait on the steady one.
  if (!alone_) alone_.try_lock_until(std::chrono::system_clock::now() + kLongestWaitForStream);

  markers_.timer = &timer;
  markers_.streamId = timeline_->stream().id;
  markers_.thread = ThreadIdentity::current().serial;
  markers_.progress = progress;
  markers_.callStart = hostNow();

  position_ = timeline_->position();
  const Timeline::Tail& tail = timeline_->tail;
  const bool chained = alone_ && progress == Progress::kQueued && tail.position == position_ &&
                       tail.thread == markers_.thread &&
                       markers_.callStart - tail.recorded < kLongestChainPause;
  // If another thread also advances the timeline, close() finds the count off.
  timeline_->advance();
  ++position_.own;
  if (!chained) {
    markers_.before = takeEvent();
    record(markers_.before);
    markers_.shared = markers_.before == nullptr;
    markers_.callStart = hostNow();
  }
  // The worker was the last to touch the event. The call hides the time to fetch it back.
  markers_.after = takeEvent();
  prefetchForWriting(markers_.after, kEventBytes);
}

Bracket::~Bracket() { discard(markers_); }

Markers Bracket::close() {
  markers_.callReturn = hostNow();
  record(markers_.after);
  markers_.markerReturn = hostNow();

  const Timeline::Position now = timeline_->position();
  const uint64_t sequence = timeline_->advance();
  markers_.shared |= !alone_ || now != position_;
  if (alone_) {
    if (markers_.after != nullptr && !markers_.shared && sequence == now.own + 1) {
      timeline_->tail = {{sequence, now.implicit, now.epoch}, markers_.thread, markers_.markerReturn};
    }
    alone_.unlock();
  }
  return std::exchange(markers_, {});
}

CUevent Bracket::takeEvent() {
  EventPool& events = timeline_->timer().events();
  return alone_ ? events.takeThrough(timeline_->eventStock) : events.take();
}

void Bracket::record(CUevent& event) {
  if (event == nullptr) return;
  const driver::RelaxedCapture relaxed;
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
}

}  // namespace tracecup::timing

#include "intercept/idle_moment.h"

#include "activity/stall.h"
#include "intercept/capture.h"
#include "intercept/gates.h"
#include "timing/timeline.h"

namespace tracecup::intercept {
namespace {

// A context that is never idle should not pay for the question at every wait.
constexpr Nanoseconds kQuestionInterval = 5 * kMillisecond;

constinit std::atomic<Nanoseconds> lastQuestion = 0;

// In a context that is older than the library, a capture may have begun unseen.
bool hasNoCapture(const model::Context& context) {
  return context.wasSeenCreated && !anyCaptureIsUnderWay();
}

void prepare(timing::ContextTimer& timer, std::optional<uint64_t> idleAt) {
  if (!timer.awaitsIdleMoment()) return;
  const activity::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE);
  timer.prepareIfIdle(idleAt, hasNoCapture);
}

}  // namespace

void prepareIdleContexts() {
  if (!gpuWorkIsTraced) return;
  for (const model::Context* context : model::knownContexts())
    prepare(timing::ContextTimer::of(*context), std::nullopt);
  ApiCall::publishUnlessInside();
}

void prepareNewContext(const model::Context& context) {
  if (gpuWorkIsTraced) prepare(timing::ContextTimer::of(context), 0);
}

GpuWait::GpuWait(const model::Context& context, const timing::Timeline* stream) : stream_(stream) {
  if (!gpuWorkIsTraced) return;
  timer_ = stream != nullptr ? &stream->timer() : &timing::ContextTimer::of(context);
  if (stream == nullptr && timer_->awaitsIdleMoment()) submissions_ = timer_->submissionCount();
}

void GpuWait::finish() const {
  if (timer_ == nullptr) return;
  const Nanoseconds now = hostNow();
  if (stream_ == nullptr || stream_->unfinished() != 0) {
    const uint64_t id = stream_ != nullptr ? stream_->stream().id : timing::Drain::kEveryStream;
    timer_->device().resolver.noteDrain({timer_, id, {began_, now}});
  }
  if (!timer_->awaitsIdleMoment() || (!submissions_ && now - lastQuestion < kQuestionInterval))
    return;
  lastQuestion = now;
  prepare(*timer_, submissions_);
}

}  // namespace tracecup::intercept

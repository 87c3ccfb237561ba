#include "sources/cuda/work/idle_moment.h"

#include "delivery/stall.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/graph_building.h"
#include "timing/estimation/estimate.h"

namespace tracecup::cuda {
namespace {

// A context that is never idle should not pay for the question at every wait.
constexpr Nanoseconds kQuestionInterval = 5 * kMillisecond;

constinit std::atomic<Nanoseconds> lastQuestion = 0;

bool hasUseForIdleness(const timing::ContextTimer& timer) {
  return timer.owner().awaitsIdleMoment() || anyExecutableWaits();
}

void prepare(timing::ContextTimer& timer) {
  if (!hasUseForIdleness(timer)) return;
  const delivery::Stall stall(timer.owner().awaitsIdleMoment()
                                  ? CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE
                                  : CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
  const timing::IdleContext idle(timer);
  if (!idle) return;
  idle.timer().prepare();
  prepareExecutablesThatWait(idle);
}

}  // namespace

void prepareIdleContexts() {
  if (!gpuWorkIsTraced()) return;
  for (const model::Context* context : model::knownContexts())
    prepare(timing::ContextTimer::of(*context));
  prepareRecentExecutables();
  dispatch::ApiCall::publishUnlessInside();
}

void prepareNewContext(const model::Context& context) {
  if (!gpuWorkIsTraced()) return;
  timing::ContextTimer& timer = timing::ContextTimer::of(context);
  timer.noteDrained(0);
  prepare(timer);
}

GpuWait::GpuWait(const model::Context& context, const timing::StreamTimer* stream)
    : stream_(stream) {
  if (!gpuWorkIsTraced()) return;
  timer_ = stream != nullptr ? &stream->contextTimer() : &timing::ContextTimer::of(context);
  if (stream == nullptr && context.parent == nullptr)
    submissions_ = timer_->gate().submissionCount();
  if (mayBlock()) wait_ = timer_->device().poller.beginWait(began_);
}

void GpuWait::finish() const {
  if (timer_ == nullptr) return;
  const Nanoseconds now = hostNow();
  if (mayBlock()) {
    const timing::Window call{began_, now};
    const uint64_t id = stream_ != nullptr ? stream_->stream().id : timing::Drain::kEveryStream;
    // Otherwise it does not show which stream it waited for longest.
    const bool isOfOneStream = stream_ != nullptr || timer_->loadedStreams() <= 1;
    timer_->device().resolver.noteDrain(
        {timer_, id, call, isOfOneStream ? wait_.likelyEnd(call, timing::kBlockingCallExit) : 0});
  }
  if (submissions_) timer_->noteDrained(*submissions_);
  if (!hasUseForIdleness(*timer_) || (!submissions_ && now - lastQuestion < kQuestionInterval))
    return;
  lastQuestion = now;
  prepare(*timer_);
}

}  // namespace tracecup::cuda

#include "timing/idle_context.h"

#include <thread>

#include "model/stream.h"

namespace tracecup::timing {

IdleContext::IdleContext(ContextTimer& timer, Nanoseconds patience) : timer_(timer.owner()) {
  ContextTimer::Idleness& idleness = timer_.idleness();
  Nanoseconds deadline = hostNow() + patience;
  for (;;) {
    const Nanoseconds asked = hostNow();
    closure_ = timer_.gate().close(asked < deadline && !idleness.hasWaitedInVain);
    // Other threads' turns are no wait for the GPU, but show whether one is of use.
    deadline = idleness.hasWaitedInVain ? asked : deadline + (hostNow() - asked);
    if (closure_ && timer_.gate().emptiesBy(deadline)) {
      phase_ = timer_.holdPhase();
      isIdle_ = timer_.phase() == ContextState::Phase::kOpen &&
                inContext_.emplace(timer_.context().handle).status() == CUDA_SUCCESS &&
                finishesBy(deadline);
    }
    if (isIdle_ || !model::anyCaptureIsUnderWay() || hostNow() >= deadline) break;
    // Another thread's capture can end only while the gate is open.
    inContext_.reset();
    phase_ = {};
    closure_.reset();
    while (model::anyCaptureIsUnderWay() && hostNow() < deadline) std::this_thread::yield();
  }
  if (isIdle_ || patience != 0) idleness.hasWaitedInVain = !isIdle_;
}

bool IdleContext::finishesBy(Nanoseconds deadline) {
  ContextTimer::Idleness& idleness = timer_.idleness();
  if (timer_.isDrained()) return true;
  // To ask would end a capture. In a context that is older than the library one may have begun
  // unseen, unless the context has been synchronised since.
  if (model::anyCaptureIsUnderWay() ||
      !(timer_.context().wasSeenCreated || idleness.wasEverDrained))
    return false;
  if (idleness.allWork == nullptr &&
      driver::cuEventCreate(&idleness.allWork, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
    return false;
  if (driver::cuCtxRecordEvent(timer_.context().handle, idleness.allWork) != CUDA_SUCCESS)
    return false;
  for (;; std::this_thread::yield()) {
    const CUresult result = driver::cuEventQuery(idleness.allWork);
    if (result != CUDA_ERROR_NOT_READY || hostNow() >= deadline) return result == CUDA_SUCCESS;
  }
}

}  // namespace tracecup::timing

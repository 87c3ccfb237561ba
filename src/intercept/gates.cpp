#include "intercept/gates.h"

#include <mutex>

#include "activity/recording.h"
#include "base/per_process.h"
#include "callback/subscriber.h"
#include "model/function.h"
#include "timing/timeline.h"

namespace tracecup::intercept {
namespace {

struct GateLock {
  std::mutex mutex;
};

}  // namespace

void updateGates() {
  const std::lock_guard lock(perProcess<GateLock>().mutex);
  bool anything = false;
  bool gpuWork = false;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    anything |= recording.wantsAnything() || callback::Subscriber::of(slot).wantsApiCalls();
    gpuWork |= recording.wantsGpuWork();
  }
  if (gpuWork && !gpuWorkIsTraced) {
    // Streams and functions were not watched while it was off.
    timing::Timeline::breakAll();
    ++model::attributeEpoch;
  }
  gpuWorkIsTraced = gpuWork;
  anythingIsTraced = anything;
}

}  // namespace tracecup::intercept

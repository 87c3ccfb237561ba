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
  ClientSet withCallbacks;
  ClientSet withRecords;
  bool gpuWork = false;
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    if (callback::Subscriber::of(slot).wantsApiCalls()) withCallbacks.insert(slot);
    if (recording.wantsAnything()) withRecords.insert(slot);
    gpuWork |= recording.wantsGpuWork();
  }
  if (gpuWork && !gpuWorkIsTraced) {
    // Streams and functions were not watched while it was off.
    timing::Timeline::breakAll();
    ++model::attributeEpoch;
  }
  gpuWorkIsTraced = gpuWork;
  clientsWithApiCallbacks = withCallbacks;
  clientsWithRecords = withRecords;
  anythingIsTraced = !withCallbacks.isEmpty() || !withRecords.isEmpty();
}

}  // namespace tracecup::intercept

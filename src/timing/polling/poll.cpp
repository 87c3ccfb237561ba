#include "timing/polling/poll.h"

#include "driver/driver.h"
#include "driver/error.h"
#include "timing/polling/context_state.h"
#include "timing/polling/host_wait.h"

namespace tracecup::timing {
namespace {

// A query reads the answer first. One that says yes then takes ten times as long as one that says
// no, to tidy up, and only a query that is slower still can have been interrupted before the read.
constexpr Nanoseconds kTimeToRead = 150;
constexpr Nanoseconds kTimeToTidy = 2 * kMicrosecond;

constexpr Nanoseconds kStepOfMedian = 100;
constinit thread_local Nanoseconds timeOfYes = 0;

// Tells a wait in the driver from a wait for a core.
class Preemptions {
 public:
  void countAt(Nanoseconds now) {
    if (now - countedAt_ < kMillisecond) return;
    countedAt_ = now;
    count_ = preemptionCount();
  }
  bool anySinceCounted() const { return preemptionCount() != count_; }

 private:
  Nanoseconds countedAt_ = 0;
  int64_t count_ = -1;
};
constinit thread_local Preemptions preemptions;

CUresult query(CUevent event, Window& window) {
  const Nanoseconds asked = hostNow();
  const CUresult status = driver::cuEventQuery(event);
  if (status == CUDA_ERROR_NOT_READY) {
    window.earliest = asked;
    preemptions.countAt(asked);
  } else if (driver::isDeviceFault(status) && !preemptions.anySinceCounted()) {
    // The driver takes 20 ms to answer that, but knew it when it was asked.
    window.latest = asked + kTimeToRead;
  } else {
    const Nanoseconds took = hostNow() - asked;
    window.latest = asked + std::max(kTimeToRead, took - kTimeToTidy);
    timeOfYes += std::clamp(took - timeOfYes, -kStepOfMedian, kStepOfMedian);
  }
  return status;
}

// The first query to meet a fault is slow, and delays those about other streams. That is no time in
// which their work ran unwatched.
void noteFault(Operation& operation, CUresult status, Nanoseconds knownBy) {
  Seen& seen = operation.seen;
  seen.status = status;
  seen.end.latest = std::max(operation.context->noteFault(knownBy), seen.end.earliest);
}

bool pollStamp(Operation& operation) {
  const Nanoseconds asked = hostNow();
  operation.seen.gpuTime = std::atomic_ref(*operation.stampWord->words()).load();
  if (operation.seen.gpuTime == 0) {
    operation.seen.start.earliest = asked;
    return false;
  }
  operation.seen.start.latest = hostNow();
  return true;
}

}  // namespace

Nanoseconds usualTimeOfYes() { return timeOfYes; }

bool pollEnd(Operation& operation) {
  const CUresult status = query(operation.endEvent, operation.seen.end);
  if (status != CUDA_ERROR_NOT_READY) operation.seen.status = status;
  if (driver::isDeviceFault(status)) noteFault(operation, status, operation.seen.end.latest);
  return operation.seen.hasEnded();
}

bool pollStart(Operation& operation) {
  Seen& seen = operation.seen;
  const bool hasStamp = isStamp(operation.submitted.signal);
  const CUresult status = hasStamp ? CUDA_SUCCESS : query(operation.startEvent, seen.start);
  const bool hasStarted = hasStamp ? pollStamp(operation) : status != CUDA_ERROR_NOT_READY;
  if (driver::isDeviceFault(status)) noteFault(operation, status, seen.start.latest);
  if (!hasStarted) seen.end.earliest = std::max(seen.end.earliest, seen.start.earliest);
  return hasStarted;
}

}  // namespace tracecup::timing

// Gives the host time of a finished event.
//
// The driver tells only the time between two events. So one event, the base, is tied to the host's
// clock by recording it on an idle stream and watching for it to finish. The moment at which the
// host sees that is far steadier than the moment at which the recording call returns, and using it
// means that no work ends after the synchronisation that waited for it.
#pragma once

#include <cuda.h>

#include <optional>

#include "base/clock.h"
#include "timing/event_pool.h"

namespace tracecup::timing {

// For one thread at a time.
class GpuClock {
 public:
  struct Reading {
    CUresult status = CUDA_ERROR_NOT_READY;
    Nanoseconds time = 0;
  };

  GpuClock(CUcontext context, EventPool& events) : context_(context), events_(events) {}

  // Ties a new base to the host's clock, if the last one is stale. It never waits for the program's
  // work: if our stream is held up behind it, the old base stays.
  void refresh();

  // `earliest` is a time before which the event cannot have finished.
  Reading read(CUevent event, Nanoseconds earliest);

  // Takes an event that has been read, for the pool or as the next base.
  void retire(CUevent event, Nanoseconds time);

  // False while times rest on a guess, because no base could be tied to the host's clock.
  bool isAnchored() const { return anchored_; }

  // An idle stream of the highest priority. Null if it cannot be created.
  CUstream stream();

 private:
  struct Anchor {
    CUevent event = nullptr;
    Nanoseconds time = 0;
  };

  std::optional<Anchor> observe();
  std::optional<Anchor> observeTightest();
  void adopt(const Anchor& observed);
  void updateRate(double gpuElapsed, Nanoseconds hostTime);

  CUcontext context_;
  EventPool& events_;
  CUstream stream_ = nullptr;
  CUevent heldUp_ = nullptr;
  Anchor base_;
  bool anchored_ = false;
  Nanoseconds lastAttempt_ = 0;

  // Host nanoseconds for each GPU nanosecond, measured over a window of consecutive bases.
  double rate_ = 1;
  bool rateKnown_ = false;
  Nanoseconds windowStart_ = 0;
  double windowGpuElapsed_ = 0;
};

}  // namespace tracecup::timing

// Gives the host time of a finished event.
//
// The driver tells only the time between two events. So one event, the base, is tied to the host's
// clock by recording it on an idle stream and watching for it to finish. The moment at which the
// host sees that is far steadier than the moment at which the recording call returns. It is late
// by up to one query of the event, and so is every time that rests on it.
//
// Events and stamps are on the same clock, so a stamp just before an event gives the base's own
// time on it. That maps stamps to the host's time and back, in agreement with events.
#pragma once

#include <cuda.h>

#include <optional>

#include "base/clock.h"
#include "timing/event_pool.h"
#include "timing/tie_probe.h"

namespace tracecup::timing {

// For one thread at a time.
class GpuClock {
 public:
  struct Reading {
    CUresult status = CUDA_ERROR_NOT_READY;
    Nanoseconds time = 0;
  };

  GpuClock(CUcontext context, EventPool& events) : context_(context), events_(events) {}

  // Ties a new base to the host's clock, if the last one is stale. If our stream is held up
  // behind the program's work, the old base stays. Only the first few tries wait, for 20 ms.
  void refresh();

  // `earliest` is a time before which the event cannot have finished.
  Reading read(CUevent event, Nanoseconds earliest);

  // Takes an event that has been read, for the pool or as the next base.
  void retire(CUevent event, Nanoseconds time);

  // False while times rest on a guess, because no base could be tied to the host's clock.
  bool isAnchored() const { return anchored_; }

  // Learns the base's time on the GPU's clock, and refines it over the next calls. A long pause
  // starts that afresh. It waits only while stamps are not tied.
  void tieStamps(OwnKernels& kernels);
  // False while the next two rest on an old tie or on a guess.
  bool stampsAreTied() const { return stampsAreTied_; }
  // When an event just after the stamp would have finished. `earliest` is as for read().
  Nanoseconds readStamp(uint64_t stamp, Nanoseconds earliest);
  // Nothing if no stamp has ever been tied.
  std::optional<uint64_t> gpuTimeAt(Nanoseconds time) const;

  // An error if the context has faulted, and its stamps will never arrive.
  CUresult health();

  // An idle stream of the highest priority. Null if it cannot be created.
  CUstream stream();

 private:
  struct Anchor {
    CUevent event = nullptr;
    Nanoseconds time = 0;
    std::optional<int64_t> gpuTime = std::nullopt;
  };

  bool isHeldUp();
  std::optional<Anchor> observe(bool isFirst);
  std::optional<Anchor> observeTightest();
  void adopt(const Anchor& observed);
  void moveBase(Anchor next, std::optional<double> gpuElapsed);
  void learnFrom(const TieProbe::Samples& samples);
  void updateRate(double gpuElapsed, Nanoseconds hostTime);

  CUcontext context_;
  EventPool& events_;
  CUstream stream_ = nullptr;
  CUevent heldUp_ = nullptr;
  Anchor base_;
  bool anchored_ = false;
  Nanoseconds lastAttempt_ = 0;
  // Of long watches, since the stream may be held up behind work that never ends.
  int failuresToAllow_ = 3;

  std::optional<TieProbe> probe_;
  int probesOwed_ = 0;
  Nanoseconds lastProbe_ = 0;
  // False while the base's time on the GPU's clock is missing or a guess.
  bool tieIsLowerBound_ = false;
  bool stampsAreTied_ = false;

  // Host nanoseconds for each GPU nanosecond, measured over a window of consecutive bases.
  double rate_ = 1;
  bool rateKnown_ = false;
  Nanoseconds windowStart_ = 0;
  double windowGpuElapsed_ = 0;
};

}  // namespace tracecup::timing

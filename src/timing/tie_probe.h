// Runs a few stamps, each just before an event, to show what the GPU's clock reads at an event.
#pragma once

#include <array>
#include <optional>

#include "base/clock.h"
#include "timing/event_pool.h"
#include "timing/own_kernels.h"

namespace tracecup::timing {

// It may stay under way for long, since a stamp needs room on the GPU. For one thread at a time.
class TieProbe {
 public:
  struct Sample {
    int64_t stamp;
    CUevent event;
  };
  using Samples = std::array<Sample, 4>;

  // These three throw driver::Error. The events go with the context.
  TieProbe(OwnKernels& kernels, EventPool& events);
  void start(CUstream stream);
  // Nothing while it is under way. The events are good until the next start.
  std::optional<Samples> finish(Nanoseconds patience);

  bool isUnderWay() const { return isUnderWay_; }

 private:
  CUfunction stamp_;
  Arena::Block words_;
  Samples samples_{};
  bool isUnderWay_ = false;
};

}  // namespace tracecup::timing

// Relates the GPU's clock to the host's, by the stamps whose arrival has been watched.
#pragma once

#include <mutex>
#include <optional>

#include "timing/estimation/interval.h"

namespace tracecup::timing {

class ClockSync {
 public:
  // `tick` is the step of the GPU's clock.
  explicit ClockSync(Nanoseconds tick) : tick_(tick) {}

  // Takes a stamp and when it was written, and gives that as closely as all stamps together tell.
  Window add(uint64_t gpuTime, Window written);

  // What turns a host time near `time` into the GPU's. Nothing before the first stamp.
  std::optional<Estimate> offsetAt(Nanoseconds time) const;

 private:
  struct Sample {
    Nanoseconds time;
    Window offset;
  };

  Window predict(Nanoseconds time) const;
  void updateRate();

  Nanoseconds tick_;
  mutable std::mutex mutex_;
  std::optional<Sample> latest_;
  // The rate is measured from here.
  std::optional<Sample> origin_;
  // How fast the offset grows.
  std::optional<double> drift_;
};

}  // namespace tracecup::timing

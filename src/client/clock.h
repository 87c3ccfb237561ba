#pragma once

#include <cupti.h>

#include <cstdint>
#include <deque>

#include "base/clock.h"

namespace tracecup::client {

// Null stands for the wall clock, which is CUPTI's default.
inline uint64_t readClientClock(CUpti_TimestampCallbackFunc clock) {
  return clock != nullptr ? clock() : static_cast<uint64_t>(wallNow());
}

// Converts host times to a client's clock, which may count in any unit and may step.
class ClockMap {
 public:
  struct Sample {
    Nanoseconds host = 0;
    uint64_t client = 0;
  };

  // Reads both clocks as nearly together as it can.
  static Sample sample(CUpti_TimestampCallbackFunc clock);

  // The wall clock is known to tick at the host's rate, so its rate is not fitted.
  explicit ClockMap(bool fitRate = false) : fitRate_(fitRate) {}

  void add(const Sample& sample);
  // Whether `convert` needs a newer sample for times up to `now`.
  bool isStale(Nanoseconds now) const;

  // Needs at least one sample.
  uint64_t convert(Nanoseconds host) const;
  uint64_t convertDuration(Nanoseconds duration) const;

 private:
  bool isStep(const Sample& sample) const;
  bool repeatsLastStep(const Sample& sample) const;

  bool fitRate_;
  std::deque<Sample> samples_;
  double rate_ = 1;
  // The rate is measured from `origin_`, which moves when the clock steps.
  Sample origin_;
  Nanoseconds rateBaseline_ = 0;
};

}  // namespace tracecup::client

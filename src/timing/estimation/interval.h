// Times that are not known exactly.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace tracecup::timing {

// Something happened between these two moments.
struct Window {
  Nanoseconds earliest = 0;
  Nanoseconds latest = 0;

  Nanoseconds width() const { return latest - earliest; }
  Nanoseconds middle() const { return earliest + width() / 2; }
  Nanoseconds nearestTo(Nanoseconds time) const {
    return std::max(std::min(time, latest), earliest);
  }
  Window shiftedBy(Nanoseconds shift) const { return {earliest + shift, latest + shift}; }
};

// A window, and the likeliest moment.
struct Estimate : Window {
  Nanoseconds best = 0;

  static Estimate around(Nanoseconds best, Nanoseconds tolerance) {
    return {{best - tolerance, best + tolerance}, best};
  }
  Nanoseconds error() const { return std::max(best - earliest, latest - best); }
};

// Why a time is only an estimate. The values are those of TracecupDoubt.
enum class Doubt : uint8_t { kNone, kUnwatched, kCrowded, kOverlap, kStaging, kShared };

// When an operation ran.
struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  // Bounds the errors of the start, the end and the duration.
  Nanoseconds error = 0;
  Doubt doubt = Doubt::kNone;

  Nanoseconds duration() const { return end - start; }

  // Sets the bound, and marks the interval if that is more than a measurement's.
  void setError(Nanoseconds bound, Doubt cause) {
    constexpr Nanoseconds kLargestUnmarked = 6 * kMicrosecond;
    constexpr Nanoseconds kOnePartIn = 20;
    error = bound;
    doubt = bound > kLargestUnmarked + duration() / kOnePartIn ? cause : Doubt::kNone;
  }
};

}  // namespace tracecup::timing

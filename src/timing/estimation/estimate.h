// The timer's arithmetic: from what was seen of a stream's operations to their starts and ends.
//
// All times here are as the poller would see them, which is a little after they happen.
#pragma once

#include <span>

#include "timing/estimation/history.h"
#include "timing/estimation/observation.h"

namespace tracecup::timing {

// What starting a kernel costs the GPU. It counts as part of the duration, as in NVIDIA's library.
inline constexpr Nanoseconds kDispatch = 800;
// From the handover of a kernel to the start of its record.
inline constexpr Nanoseconds kHandoverToStart = 440;
// From an end until a call that waits for it returns.
inline constexpr Nanoseconds kBlockingCallExit = 2200;

struct Timing {
  WorkKind kind = WorkKind::kMarker;
  uint64_t key = 0;
  Estimate start;
  Estimate end;
  Nanoseconds latestEndOfPrevious = 0;
  // What the larger part of the error comes from.
  Doubt cause = Doubt::kUnwatched;

  Interval interval() const;
};

struct Step {
  const Submitted* submitted;
  const Seen* seen;
  Usual usual;
  // For a dependent launch: how long before this predecessor's end it usually starts.
  Usual overlap;
  // By the return of a wait for it, if the poller missed its end. 0 for none.
  Nanoseconds likelyEnd = 0;
  Timing timing;
  // The duration to assume if the end was not seen closely. 0 for none.
  Nanoseconds expected = 0;
  // To end later would leave the work behind it no time.
  Nanoseconds endsBy = INT64_MAX;
};

// What differs from machine to machine.
struct Platform {
  // From a launch call's return to the kernel's start, on an idle stream.
  Nanoseconds latency = 3100;
  // What the bus to the host usually carries in a nanosecond, and at most. The latter is 0 if
  // unknown.
  double usualBusRate = 50;
  double highestBusRate = 0;
};

// Whether an end is known well enough to settle the operations before it.
bool isAnchor(const Seen& seen);

// Fills in the timing of consecutive operations. Those whose ends fell into one blind spell share
// it by what they usually take, so such a run should reach to the next anchor.
void estimate(std::span<Step> run, const Timing& previous, const Platform& platform);

}  // namespace tracecup::timing

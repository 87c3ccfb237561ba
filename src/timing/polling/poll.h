// One question about an operation. These narrow the windows in `seen`.
#pragma once

#include "timing/polling/operation.h"

namespace tracecup::timing {

// A query that says yes blinds its thread for 2 us, so the start of a shorter kernel would hide its
// end. Where such a start can be predicted, it is polled only to confirm that, and late.
inline constexpr Nanoseconds kShortestWithSeenStart = 3500;
inline constexpr Nanoseconds kConfirmStartAfter = 25 * kMicrosecond;

// True once it has ended, or can no longer be asked about. The thread must be in relaxed capture
// mode.
bool pollEnd(Operation& operation);

// The same for the start of an operation that has a launch-completion event or a stamp.
bool pollStart(Operation& operation);

// How long this thread's queries have lately taken to say yes. 0 until one has.
Nanoseconds usualTimeOfYes();

}  // namespace tracecup::timing

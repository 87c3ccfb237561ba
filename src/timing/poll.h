// One question about an operation. These narrow the windows in `seen`.
#pragma once

#include "timing/operation.h"

namespace tracecup::timing {

// True once it has ended, or can no longer be asked about. The thread must be in relaxed capture
// mode.
bool pollEnd(Operation& operation);

// The same for the start of an operation that has a launch-completion event or a stamp.
bool pollStart(Operation& operation);

// How long this thread's queries have lately taken to say yes.
Nanoseconds usualTimeOfYes();

}  // namespace tracecup::timing

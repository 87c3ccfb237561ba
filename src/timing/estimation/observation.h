// What is known of one operation: from the call that submitted it, and from polling.
#pragma once

#include <cuda.h>

#include "timing/estimation/interval.h"
#include "timing/estimation/start_signal.h"

namespace tracecup::timing {

struct Submitted {
  Work work;
  Load load;
  uint64_t streamId = 0;
  Nanoseconds callStart = 0;
  Nanoseconds callReturn = 0;
  StartSignal signal = StartSignal::kNone;
  // Other streams had unfinished work, which may be ahead of it in a hardware queue.
  bool hasCompany = false;
  bool isCrowded = false;
  // Its start may come at any time after the stream's previous end.
  bool mayWait = false;
  // Another thread's work on the stream may lie before its end event.
  bool isShared = false;
};

// A window lies between the last poll that said no and the first that said yes. Until then, its
// `latest` is 0.
struct Seen {
  Window start;
  Window end;
  // What its stamp read from the GPU's clock.
  uint64_t gpuTime = 0;
  // Other work may have held it back until then, and whether that is likely.
  Nanoseconds heldUntil = 0;
  bool wasLikelyHeld = false;
  // Anything else means that it has no times.
  CUresult status = CUDA_SUCCESS;
  // At the last look before that failure, it had not started.
  bool wasWaitingAtFailure = false;

  bool hasStarted() const { return start.latest != 0; }
  bool hasEnded() const { return end.latest != 0; }
};

}  // namespace tracecup::timing

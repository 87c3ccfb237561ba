#pragma once

#include <cuda.h>

#include <cstdint>

#include "base/clock.h"

namespace tracecup::timing {

class ContextTimer;

// How far an operation gets before the call that submits it returns.
enum class Progress : uint8_t {
  kQueued,    // It starts after the return.
  kStarted,   // It may start at once, as a large copy from pageable memory does.
  kFinished,  // The call waits for it.
};

// What the program's thread notes about one operation, for its time to be worked out later.
struct Markers {
  ContextTimer* timer = nullptr;
  // With `thread`, names the chain in which each operation starts at the previous one's `after`.
  uint64_t streamId = 0;
  uint64_t thread = 0;
  // Null if the chain was unbroken.
  CUevent before = nullptr;
  // Null if the operation could not be timed, or had finished when its call returned.
  CUevent after = nullptr;
  Nanoseconds callStart = 0;
  Nanoseconds callReturn = 0;
  Nanoseconds markerReturn = 0;
  Progress progress = Progress::kQueued;
  // Other work may lie between the markers.
  bool shared = false;

  // The event whose time settles the operation's. Null if it has none.
  CUevent last() const { return progress == Progress::kFinished ? before : after; }
};

}  // namespace tracecup::timing

#pragma once

#include <cuda.h>

#include <cstdint>

#include "base/clock.h"

namespace tracecup::timing {

class ContextTimer;
struct StampPair;

// How far an operation gets before the call that submits it returns.
enum class Progress : uint8_t {
  kQueued,    // It starts after the return.
  kStreamed,  // It is queued, but a long call has let its first parts start, as with a graph.
  kStarted,   // It may start at once, as a large copy from pageable memory does.
  kFinished,  // The call waits for it.
};

// What shows the end of an operation.
enum class Method : uint8_t {
  kEvent,
  kFollowingStamp,
  kEnclosingStamps,  // They show its start too.
};

// What the program's thread notes about one operation, for its time to be worked out later.
struct Markers {
  ContextTimer* timer = nullptr;
  // With `thread`, names the chain in which each operation starts at the previous one's `after`.
  uint64_t streamId = 0;
  uint64_t thread = 0;
  // Null if the chain was unbroken.
  CUevent before = nullptr;
  // Null if the operation has stamps, could not be timed, or had finished when its call returned.
  CUevent after = nullptr;
  StampPair* stamps = nullptr;
  // Those of a reference kernel, before enclosed work or after followed work. See StampDrift.
  StampPair* reference = nullptr;
  Nanoseconds callStart = 0;
  Nanoseconds callReturn = 0;
  Nanoseconds markerReturn = 0;
  Progress progress = Progress::kQueued;
  Method method = Method::kEvent;
  // It was launched to overlap the previous kernel, which only a following stamp allows.
  bool overlaps = false;
  // Other work may lie between the markers.
  bool shared = false;

  bool isQueued() const { return progress == Progress::kQueued || progress == Progress::kStreamed; }
  // The event whose time settles the operation's. Null if it has none.
  CUevent last() const { return progress == Progress::kFinished ? before : after; }
  bool hasEnd() const { return stamps != nullptr || last() != nullptr; }
};

}  // namespace tracecup::timing

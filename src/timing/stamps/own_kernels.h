// Our kernels in one context, and the memory that they write. A stamp is a kernel that stores the
// GPU's time.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <span>

#include "timing/estimation/occupancy.h"
#include "timing/stamps/arena.h"
#include "timing/stamps/graph_kernels.h"

namespace tracecup::timing {

// Another library that traces the process would report our kernels as the program's.
bool anotherTracerIsActive();
void noteAnotherTracer();

// A stamp that needs the room that one of a kernel's blocks does, or one of its clusters.
struct FootprintStamp {
  Footprint footprint;
  // Those of the kernel's that decide where and when it gets room.
  std::span<const CUlaunchAttribute> attributes;
  // For a kernel of raised priority. The stamp then takes this many blocks' room, and keeps it
  // until the kernel is queued, or blocks of lower priority would get it in between.
  uint32_t blocksToHold = 0;
};

struct OwnKernels {
  // Throws driver::Error. The context must be current and have no work: loading a module waits
  // for every running kernel, and blocks all other threads' launches meanwhile.
  explicit OwnKernels(CUdevice device);

  // The stamp writes the word, and at once lets a programmatic dependent start.
  CUresult launchStamp(const FootprintStamp& shape, uint64_t* word, CUstream stream) const;

  // The stamp that needs as many registers as it can, and no more than a kernel with so many. Null
  // if there is none. It takes (uint64_t* word, uint64_t nanosecondsToHold).
  CUfunction footprintStampFor(uint32_t registers) const;

  bool hasDependentLaunches;
  GraphKernels forGraphs;

  Arena deviceMemory{Arena::Place::kDevice};
  Arena pinnedMemory{Arena::Place::kPinned};

  // Made at first use. Throws driver::Error. The context must be current.
  const TurnLog& turnLog();

 private:
  void addFootprintStamp(CUfunction function, CUdevice device);

  // By how many registers they use.
  std::map<uint32_t, CUfunction> footprintStamps_;
  std::mutex turnLogMutex_;
  std::optional<TurnLog> turnLog_;
};

}  // namespace tracecup::timing

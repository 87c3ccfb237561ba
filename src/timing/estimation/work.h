// What the timer is told about the work that a call submits.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "timing/estimation/occupancy.h"

namespace tracecup::timing {

// How far an operation gets before the call that submits it returns.
enum class Progress : uint8_t {
  kQueued,    // It starts after the return.
  kStreamed,  // It is queued, but a long call has let its first parts start, as with a graph.
  kStarted,   // It may start at once, as a large copy from pageable memory does.
  kFinished,  // The call waits for it.
};

enum class WorkKind : uint8_t {
  kMarker,  // No work: it ends when whatever is before it on its stream has.
  kKernel,
  kGraph,
  kFill,          // A memset, or a copy within a device. The driver may run a kernel for it.
  kInlineUpload,  // So small that the data goes with the command, and no copy engine is needed.
  kUpload,
  kDownload,
};

inline bool usesCopyEngine(WorkKind kind) {
  return kind == WorkKind::kUpload || kind == WorkKind::kDownload;
}

inline uint64_t keyOf(std::initializer_list<uint64_t> parts) {
  uint64_t key = 0;
  for (const uint64_t part : parts) {
    key = (key ^ part) * 0x9E37'79B9'7F4A'7C15;
    key ^= key >> 32U;
  }
  return key | 1U;
}

struct Work {
  // The driver's kernels for fills are not known, so this is a guess. Up to a few megabytes, one is
  // over before another kernel's wait for it could show.
  static Footprint footprintOfFill(uint64_t bytes) {
    return {bytes > uint64_t{8} << 20U ? bytes / 4096 : 1, 256};
  }
  // So is this, which assumes the worst.
  static constexpr Footprint kFootprintOfGraph{UINT32_MAX, 256};

  WorkKind kind = WorkKind::kMarker;
  Progress progress = Progress::kQueued;
  // A programmatic dependent launch, which may start before the previous kernel has ended.
  bool overlaps = false;
  // Work with the same key is expected to take about as long. 0 for none.
  uint64_t key = 0;
  Footprint footprint;
  // Of a copy between host and device.
  uint64_t busBytes = 0;
  // Its host memory is pageable, so the driver moves the data through buffers of its own.
  bool isStaged = false;
};

}  // namespace tracecup::timing

// Which part of a pageable copy's call is the transfer. The driver moves the data through pinned
// buffers of its own, and no event can be put between its steps. The shares here fit what NVIDIA's
// library reports.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace tracecup::timing {

inline constexpr double kStagingChunk = 1 << 20;

// An upload's transfer starts once the first chunk is staged.
inline Nanoseconds stagingBeforeUpload(uint64_t bytes, Nanoseconds call) {
  return rounded(static_cast<double>(call) *
                 std::min(kStagingChunk / static_cast<double>(bytes), 1.0));
}

// A download's transfer comes first. `whole` is from its start until the data is in place.
inline Nanoseconds transferOfDownload(uint64_t bytes, Nanoseconds whole,
                                      double busBytesPerNanosecond) {
  constexpr double kShortestTransfer = 1400;
  const double chunks = static_cast<double>(bytes) / kStagingChunk;
  if (chunks <= 1) {
    // A larger one runs at the bus's rate or at 0.6 of it, and nothing that we see tells which.
    const double slowdown = chunks <= 0.25 ? 1 : 1.25;
    const double atBusRate = kShortestTransfer + static_cast<double>(bytes) / busBytesPerNanosecond;
    return std::min(rounded(slowdown * atBusRate), whole);
  }
  // Its later parts wait for the host to empty the earlier ones.
  const double share = chunks <= 2 ? 0.24 + 0.095 * chunks : 1 - 1.14 / chunks;
  return rounded(static_cast<double>(whole) * share);
}

}  // namespace tracecup::timing

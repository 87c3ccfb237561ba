#pragma once

#include "timing/estimation/occupancy.h"

namespace tracecup::timing {

inline constexpr Occupancy kH100{.multiprocessors = 132,
                                 .threads = 2048,
                                 .registers = 65536,
                                 .sharedBytes = 228 << 10,
                                 .blocks = 32,
                                 .reservedBytes = 1024};

inline constexpr Footprint kOneWarp{1, 32, 16};
inline constexpr Footprint kLargeBlock{1, 512, 16};
inline constexpr Footprint kAllThreads{264, 1024, 16};

}  // namespace tracecup::timing

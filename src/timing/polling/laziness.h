// Lazy polling, for clients that would rather have coarse times than pay for exact ones. The poller
// then looks only every kLazyNap, and nothing but plain events is put on a stream.
#pragma once

#include "base/clock.h"

namespace tracecup::timing {

inline constexpr Nanoseconds kLazyNap = 250 * kMicrosecond;

bool pollsLazily();
void setLazyPolling(bool isLazy);
// Now and then it watches closely all the same, since its estimates rest on measurements.
bool isLazyAt(Nanoseconds now);

}  // namespace tracecup::timing

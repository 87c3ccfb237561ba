#include "timing/polling/laziness.h"

#include <atomic>

namespace tracecup::timing {
namespace {

// Not a round number, so that the looks fall on every part of a regular step.
constexpr Nanoseconds kCloseLookPeriod = 97 * kMillisecond;
constexpr Nanoseconds kCloseLook = 2 * kMillisecond;

constinit std::atomic<bool> isPollingLazy = false;

}  // namespace

bool pollsLazily() { return isPollingLazy; }
void setLazyPolling(bool isLazy) { isPollingLazy = isLazy; }
bool isLazyAt(Nanoseconds now) { return pollsLazily() && now % kCloseLookPeriod >= kCloseLook; }

}  // namespace tracecup::timing

#include "timing/polling/host_wait.h"

#include <sys/resource.h>

namespace tracecup::timing {
namespace {

// A shorter call may have found the GPU idle, and been slow for reasons of its own.
constexpr Nanoseconds kShortestBlocked = 100 * kMicrosecond;

}  // namespace

int64_t preemptionCount() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

Nanoseconds HostWait::likelyEnd(Nanoseconds returned, Nanoseconds rest) const {
  const bool isPrompt =
      preemptions_ && returned - began_ >= kShortestBlocked && preemptionCount() == *preemptions_;
  return isPrompt ? returned - rest : 0;
}

}  // namespace tracecup::timing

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

HostWait HostWait::begin() {
  HostWait wait;
  wait.preemptions_ = preemptionCount();
  return wait;
}

Nanoseconds HostWait::likelyEnd(const Window& call, Nanoseconds rest) const {
  const bool isPrompt =
      preemptions_ && call.width() >= kShortestBlocked && preemptionCount() == *preemptions_;
  return isPrompt ? call.latest - rest : 0;
}

}  // namespace tracecup::timing

// A call of the program's that blocks until GPU work has ended.
#pragma once

#include <optional>

#include "timing/estimation/interval.h"

namespace tracecup::timing {

// How often the calling thread has lost its core to another.
int64_t preemptionCount();

// While the poller has no core, such a call's return is the best sign of when the work ended.
class HostWait {
 public:
  // One that tells nothing.
  HostWait() = default;
  // Just before the call.
  static HostWait begin();

  // When the work probably ended, for a call that goes on for `rest` after that. 0 if the call
  // did not block, or the thread may have come back late.
  Nanoseconds likelyEnd(const Window& call, Nanoseconds rest) const;

 private:
  std::optional<int64_t> preemptions_;
};

}  // namespace tracecup::timing

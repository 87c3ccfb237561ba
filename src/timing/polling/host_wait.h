// A call of the program's that blocks until GPU work has ended.
#pragma once

#include <optional>

#include "base/clock.h"

namespace tracecup::timing {

// How often the calling thread has lost its core to another.
int64_t preemptionCount();

// While the poller has no core, such a call's return is the best sign of when the work ended.
class HostWait {
 public:
  // One that tells nothing.
  HostWait() = default;
  // Just before the call.
  explicit HostWait(Nanoseconds now) : began_(now), preemptions_(preemptionCount()) {}

  // When the work probably ended, for a call that goes on for `rest` after that. 0 if the call
  // did not block, or the thread may have come back late.
  Nanoseconds likelyEnd(Nanoseconds returned, Nanoseconds rest) const;

 private:
  Nanoseconds began_ = 0;
  std::optional<int64_t> preemptions_;
};

}  // namespace tracecup::timing

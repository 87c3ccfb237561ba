// Some driver calls wait for every running kernel, and block all threads' launches meanwhile: those
// that load a module, grow the memory for graphs, or give that back. If a kernel waits for the
// host, that is a deadlock. So tracecup makes them only in a context that has no work.
#pragma once

#include "driver/scopes.h"
#include "timing/context_timer.h"

namespace tracecup::timing {

// If it is true, the context is current and has no work, and gets none while this object lives.
// That holds only while GPU work is traced, for other submissions are not seen.
class IdleContext {
 public:
  // Gives the running work `patience` to finish. A green context stands for its parent.
  explicit IdleContext(ContextTimer& timer, Nanoseconds patience = 0);

  explicit operator bool() const { return isIdle_; }
  ContextTimer& timer() const { return timer_; }

 private:
  bool finishesBy(Nanoseconds deadline);

  ContextTimer& timer_;
  SubmissionGate::Closure closure_;
  std::unique_lock<std::mutex> phase_;
  std::optional<driver::InContext> inContext_;
  bool isIdle_ = false;
};

}  // namespace tracecup::timing

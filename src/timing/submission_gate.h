// Lets one thread keep the others from submitting work to a context, so that it stays idle.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace tracecup::timing {

class SubmissionGate {
  struct Leave {
    void operator()(SubmissionGate* gate) const { --gate->state_; }
  };
  struct Reopen {
    void operator()(SubmissionGate* gate) const;
  };

 public:
  using Pass = std::unique_ptr<SubmissionGate, Leave>;
  using Closure = std::unique_ptr<SubmissionGate, Reopen>;

  // Hold one of these passes across each call that submits work. The first is null while the gate
  // is closed, and the second waits.
  Pass tryEnter() {
    const bool isClosed = (state_.fetch_add(kOneEver + 1) & kClosed) != 0;
    Pass pass(this);
    return isClosed ? nullptr : std::move(pass);
  }
  [[gnu::cold, gnu::noinline]] Pass enter();

  // Null if another thread has closed it, and this one may not wait its turn.
  Closure close(bool mayWait);
  // Call once it is closed. False if a submission is still under way at the deadline.
  bool emptiesBy(Nanoseconds deadline) const;

  // Changes with each submission. Nothing while one is under way.
  std::optional<uint64_t> submissionCount() const;

 private:
  // The state counts the passes that are held, and above this flag all that there have been.
  static constexpr uint64_t kClosed = uint64_t{1} << 20U;
  static constexpr uint64_t kOneEver = kClosed << 1U;

  std::atomic<uint64_t> state_ = 0;
  std::timed_mutex closer_;
};

}  // namespace tracecup::timing

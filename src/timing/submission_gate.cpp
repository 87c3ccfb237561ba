#include "timing/submission_gate.h"

#include <chrono>
#include <thread>

namespace tracecup::timing {
namespace {

// This only bounds the wait should the driver hang while the gate is closed.
constexpr std::chrono::seconds kLongestClosure(10);

auto endOfWait() { return std::chrono::system_clock::now() + kLongestClosure; }

}  // namespace

void SubmissionGate::Reopen::operator()(SubmissionGate* gate) const {
  gate->state_ &= ~kClosed;
  gate->closer_.unlock();
}

SubmissionGate::Pass SubmissionGate::enter() {
  const std::unique_lock open(closer_, endOfWait());
  state_ += kOneEver + 1;
  return Pass(this);
}

SubmissionGate::Closure SubmissionGate::close(bool mayWait) {
  if (!(mayWait ? closer_.try_lock_until(endOfWait()) : closer_.try_lock())) return nullptr;
  state_ |= kClosed;
  return Closure(this);
}

bool SubmissionGate::emptiesBy(Nanoseconds deadline) const {
  while (!submissionCount()) {
    if (hostNow() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

std::optional<uint64_t> SubmissionGate::submissionCount() const {
  const uint64_t state = state_;
  if (state % kClosed != 0) return std::nullopt;
  return state / kOneEver;
}

}  // namespace tracecup::timing

// Tells when the GPU is so far behind a stream's launches that the host has time to spare.
//
// A backlog can also be a lead that the program needs later, as when a network's large layers come
// before its small ones. That shows when the GPU catches up while the host is still launching, and
// from then on only a far deeper backlog counts.
#pragma once

#include <array>
#include <utility>

#include "timing/stamp_ring.h"

namespace tracecup::timing {

class Backlog {
 public:
  // Programs that the host holds back still get some kernels ahead now and then.
  static constexpr size_t kShallow = 32;
  static constexpr size_t kDeep = 512;
  // After this many launches behind a backlog that was never caught up with, it is shallow again.
  static constexpr size_t kLaunchesToForget = 2048;

  void add(const StampPair* launched) { recent_[launches_++ % recent_.size()] = launched; }

  // Ask once before each launch.
  bool isLong() {
    if (isAtLeast(depth_)) {
      state_ = State::kLong;
      if (++launchesBehind_ == kLaunchesToForget) depth_ = kShallow;
      return true;
    }
    if (state_ == State::kNone) return false;
    if (isAtLeast(kInFlight)) {
      state_ = isAtLeast(2 * kInFlight) ? State::kLong : State::kNearlyGone;
      return false;
    }
    // One that goes all at once has been waited for.
    if (std::exchange(state_, State::kNone) == State::kNearlyGone) {
      depth_ = kDeep;
      launchesBehind_ = 0;
    }
    return false;
  }

 private:
  enum class State : uint8_t { kNone, kLong, kNearlyGone };

  // A fast host has several launches on their way even to an idle GPU.
  static constexpr size_t kInFlight = 8;

  bool isAtLeast(size_t launches) const {
    const StampPair* pair = recent_[(launches_ - launches) % recent_.size()];
    return pair != nullptr && pair->isAwaited();
  }

  size_t launches_ = 0;
  size_t depth_ = kShallow;
  size_t launchesBehind_ = 0;
  State state_ = State::kNone;
  std::array<const StampPair*, kDeep> recent_{};
};

}  // namespace tracecup::timing

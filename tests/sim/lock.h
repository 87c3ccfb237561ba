// The simulated driver's one lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace sim {

// The host's CLOCK_MONOTONIC.
int64_t now();

// With a plain mutex, a thread that polls flat out would take it back before a sleeper woke.
class Lock {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    ++waiting_;
    const int64_t deadline = now() + kPatience;
    bool isMine = false;
    while (!isMine && now() < deadline) isMine = mutex_.try_lock();
    if (!isMine) mutex_.lock();
    --waiting_;
  }
  void unlock() { mutex_.unlock(); }

  // Lets waiting threads go first, but not for so long that they starve this one.
  void giveWay() const {
    if (waiting_ == 0) return;
    const int64_t deadline = now() + kPatience;
    while (waiting_ != 0 && now() < deadline) {
    }
  }

 private:
  static constexpr int64_t kPatience = 20'000;

  std::mutex mutex_;
  std::atomic<int> waiting_ = 0;
};

}  // namespace sim

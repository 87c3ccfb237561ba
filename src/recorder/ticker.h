#pragma once

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

namespace tracecup::recorder {

// A thread that calls a function periodically.
class Ticker {
 public:
  using Pause = std::chrono::nanoseconds;

  // `tick` returns the pause before its next call. Throws std::system_error.
  void start(Pause first, std::function<Pause()> tick) {
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    // The thread inherits this mask, so that it takes none of the program's signals.
    const SignalsBlocked blocked;
    thread_ = std::thread([this, first, tick = std::move(tick)] {
      pthread_setname_np(pthread_self(), "tracecup flush");
      for (Pause pause = first; !waitForStop(pause);) pause = tick();
    });
  }

  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    lock.unlock();
    if (thread_.joinable()) thread_.join();
  }

 private:
  struct SignalsBlocked {
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
    sigset_t previous{};
  };

  bool waitForStop(Pause pause) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, pause, [&] { return stopping_; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tracecup::recorder

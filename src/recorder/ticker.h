#pragma once

#include <pthread.h>

#include <atomic>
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

  explicit Ticker(Pause hurried) : hurriedPause_(hurried) {}

  // `tick` returns the time from its start to that of its next call. Throws std::system_error.
  void start(Pause first, std::function<Pause()> tick) {
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    // The thread inherits this mask, so that it takes none of the program's signals.
    const SignalsBlocked blocked;
    thread_ = std::thread([this, first, tick = std::move(tick)] {
      pthread_setname_np(pthread_self(), "tracecup flush");
      Clock::time_point began = Clock::now();
      for (Pause pause = first; !waitForStop(began, pause); pause = tick()) began = Clock::now();
    });
  }

  // Shortens the present pause to the hurried one. It is cheap while calls come that often anyway.
  void hurry() {
    isHurried_ = true;
    if (!isDozing_) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    lock.unlock();
    if (thread_.joinable()) thread_.join();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct SignalsBlocked {
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
    sigset_t previous{};
  };

  bool waitForStop(Clock::time_point from, Pause pause) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, from + std::min(pause, hurriedPause_), [&] { return stopping_; });
    isDozing_ = true;
    changed_.wait_until(lock, from + pause, [&] { return stopping_ || isHurried_; });
    isDozing_ = isHurried_ = false;
    return stopping_;
  }

  Pause hurriedPause_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::atomic<bool> isHurried_ = false;
  std::atomic<bool> isDozing_ = false;
  std::thread thread_;
};

}  // namespace tracecup::recorder

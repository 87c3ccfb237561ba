// The one background thread. It runs the collector and fills clients' buffers.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/prefetch.h"

namespace tracecup::delivery {

class Worker {
 public:
  using Sampler = void (*)();

  static Worker& instance();
  // A function that makes records of its own accord, to be run in every pass. It may be null.
  static void setSampler(Sampler sample);

  // Says that records are waiting. The first call starts the thread.
  void wake() {
    // Relaxed: the worker looks once more after it has begun to sleep, which covers a stale value.
    if (asleep_.load(std::memory_order_relaxed)) wakeUp();
  }

  // Says that a ring has filled, so that the next pass should not wait for its time.
  [[gnu::cold]] void hurry();

  // Returns once the thread has ended, or is held at the exit barrier. Flushes still work.
  void stopForExit();

 private:
  [[gnu::cold, gnu::noinline]] void wakeUp();
  void start();
  void run();

  // Producers read it all the time, so it does not share a line with what the worker writes.
  std::atomic<bool> asleep_ = true;
  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable changed_;
  bool started_ = false;
  bool hurried_ = false;
};

}  // namespace tracecup::delivery

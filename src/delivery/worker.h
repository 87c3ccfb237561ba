// The one background thread. It runs the collector and fills clients' buffers.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/prefetch.h"
#include "records/client_slot.h"

namespace tracecup::activity {

class Worker {
 public:
  // Held by a flush, which may have to wait for the worker to finish with the client.
  class Invitation {
   public:
    explicit Invitation(ClientSlot client);
    ~Invitation();
    Invitation(const Invitation&) = delete;
    Invitation& operator=(const Invitation&) = delete;

   private:
    Worker& worker_ = instance();
    ClientSlot client_;
  };

  static Worker& instance();

  // Says that records are waiting. The first call starts the thread.
  void wake() {
    // Relaxed: the worker looks once more after it has begun to sleep, which covers a stale value.
    if (asleep_.load(std::memory_order_relaxed)) wakeUp();
  }

  // Says that a ring has filled, so that the next pass should not wait for its time.
  [[gnu::cold]] void hurry();

  // Returns once the thread has ended, or waits for an invitation. Flushes still work.
  void stopForExit();

  // Call before each call into a client. In an exiting process the worker stays here, in the middle
  // of its delivery, until that client flushes.
  static void awaitInvitation(ClientSlot client);

 private:
  [[gnu::cold, gnu::noinline]] void wakeUp();
  void start();
  void run();

  // Producers read it all the time, so it does not share a line with what the worker writes.
  std::atomic<bool> asleep_ = true;
  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable changed_;
  bool started_ = false;
  bool running_ = false;
  bool hurried_ = false;
  bool awaitsInvitation_ = false;
  std::array<int, kMaxClients> invitations_{};
};

}  // namespace tracecup::activity

// The thread that watches one device's work.
//
//            wake(), or submit()                 no end is due for a while
//   kAsleep --------------------> kAwake ---------------------------------> kNapping
//           <--------------------        <---------------------------------
//            no work for kLinger          time is up, or submit() on an idle stream
//
// With lazy polling it is kDozing between passes, and submit() does not end that.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/prefetch.h"
#include "timing/polling/host_wait.h"
#include "timing/polling/spin_lock.h"
#include "timing/polling/watchlist.h"

namespace tracecup::timing {

class Poller {
 public:
  explicit Poller(const History& history) : watchlist_(history, finished_) {}

  bool isAsleep() const { return state_ == State::kAsleep; }
  // The first call starts the thread.
  [[gnu::noinline]] void wake();
  bool isWaking(Nanoseconds now) const;
  // False if it sleeps, or the system has kept it from running for a while.
  bool isWatching(Nanoseconds now) const;
  // Call just before waiting for the GPU. It costs a system call only if the poller should be
  // watching and is not.
  HostWait beginWait(Nanoseconds now) const;

  // Call before a slow driver call that will be followed by isWatching() and submit().
  void prepareForSubmission() const { __builtin_prefetch(&watchesUntil_); }
  void submit(Operation& operation);
  OperationQueue& finished() { return finished_; }

  // Polls once on the calling thread.
  void pollNow();
  // Has its own thread poll once, for a caller that must not be held up in the driver.
  void catchUp(Nanoseconds patience);
  // True if only pollNow() polls.
  bool hasNoThread() const { return hasNoThread_; }
  // Returns once a pass that was under way has ended.
  void awaitPass();
  // Ends the thread, before CUDA shuts down.
  void stop();

 private:
  enum class State : uint8_t { kAsleep, kAwake, kNapping, kDozing };

  void start();
  void run();
  // For its own thread. False if there was nothing to watch.
  bool pass();
  void takeSubmitted();
  bool interrupt();
  void rest(State state, Nanoseconds duration);

  alignas(kCacheLine) OperationQueue submitted_;
  alignas(kCacheLine) std::atomic<State> state_ = State::kAsleep;
  std::atomic<Nanoseconds> wokenAt_ = 0;
  std::atomic<int> launchingCore_ = -1;
  std::atomic<bool> hasNoThread_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> interruptions_ = 0;
  // Another thread has taken submissions since this one last looked at the watchlist.
  std::atomic<bool> hasUnseenWork_ = false;
  alignas(kCacheLine) std::atomic<Nanoseconds> watchesUntil_ = 0;
  alignas(kCacheLine) OperationQueue finished_;

  // Held for each pass.
  alignas(kCacheLine) SpinLock polling_;
  Watchlist watchlist_;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool isStarted_ = false;
  bool isRelaxed_ = false;
};

}  // namespace tracecup::timing

#include "timing/polling/poller.h"

#include <sched.h>
#include <sys/prctl.h>

#include <chrono>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/scopes.h"
#include "patch/own_thread.h"
#include "timing/polling/laziness.h"
#include "timing/polling/poll.h"

namespace tracecup::timing {
namespace {

// Waking it costs a launch 5 us and takes 30, so it stays up through the short pauses of a loop.
constexpr Nanoseconds kLinger = 200 * kMicrosecond;
constexpr Nanoseconds kLazyLinger = 20 * kMillisecond;
constexpr Nanoseconds kShortestNap = 40 * kMicrosecond;
// It counts as watching for this long after a pass.
constexpr Nanoseconds kHeartbeat = 60 * kMicrosecond;
// A pass may be held up in the driver.
constexpr Nanoseconds kLongestWaitForPass = 2 * kSecond;

}  // namespace

void Poller::start() {
  if (std::exchange(isStarted_, true) || stopping_) return;
  try {
    patch::startOwnThread("tracecup-poll", [this] { run(); });
  } catch (const std::system_error& error) {
    hasNoThread_ = true;
    warn(diagnostic::kEstimatedTimes,
         formatted("no polling thread could be started ({}); GPU times are estimates",
                   error.what()));
  }
}

void Poller::wake() {
  {
    const std::lock_guard lock(mutex_);
    state_ = State::kAwake;
    wokenAt_ = hostNow();
    start();
  }
  woken_.notify_one();
}

bool Poller::isWaking(Nanoseconds now) const { return now - wokenAt_ < kLinger; }

bool Poller::isWatching(Nanoseconds now) const { return now < watchesUntil_; }

HostWait Poller::beginWait(Nanoseconds now) const {
  return pollsLazily() || isAsleep() || isWatching(now) ? HostWait() : HostWait::begin();
}

void Poller::submit(Operation& operation) {
  const StreamState& stream = *operation.stream;
  if (const int core = sched_getcpu(); core != launchingCore_) launchingCore_ = core;
  submitted_.push(operation);
  const State state = state_;
  if (state == State::kAsleep || (state == State::kNapping && stream.unfinished() <= 1)) wake();
}

void Poller::takeSubmitted() {
  submitted_.drain([&](Operation& operation) { watchlist_.add(operation); });
}

bool Poller::interrupt() {
  ++interruptions_;
  const bool isLocked = polling_.tryLockFor(kLongestWaitForPass);
  --interruptions_;
  if (!isLocked)
    warn(diagnostic::kDeliveryLate,
         "records are late or missing, because the poller is held up in the driver");
  return isLocked;
}

void Poller::pollNow() {
  if (!interrupt()) return;
  const std::lock_guard lock(polling_, std::adopt_lock);
  if (watchlist_.isEmpty() && submitted_.isEmpty()) return;
  const driver::RelaxedCapture relaxed;
  hasUnseenWork_ = true;
  takeSubmitted();
  watchlist_.poll();
}

void Poller::catchUp(Nanoseconds patience) {
  if (isAsleep() || hasNoThread_) return;
  const Nanoseconds deadline = hostNow() + patience;
  // No nap is long, and to wake it takes a lock.
  hasUnseenWork_ = true;
  while (hasUnseenWork_ && hostNow() < deadline)
    std::this_thread::sleep_for(std::chrono::nanoseconds(kShortestNap));
  ++interruptions_;
  if (polling_.tryLockFor(deadline - hostNow())) polling_.unlock();
  --interruptions_;
}

void Poller::awaitPass() {
  if (interrupt()) polling_.unlock();
}

void Poller::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = hasNoThread_ = true;
  }
  woken_.notify_one();
  awaitPass();
}

void Poller::rest(State state, Nanoseconds duration) {
  std::unique_lock lock(mutex_);
  state_ = state;
  watchesUntil_ = state == State::kNapping ? hostNow() + duration + kHeartbeat : 0;
  const auto isWanted = [&] { return state_ == State::kAwake || stopping_; };
  // Looked at after the state is set, as submit() looks at the state after it has pushed.
  if ((state == State::kDozing || submitted_.isEmpty()) && !hasUnseenWork_) {
    if (state == State::kAsleep) woken_.wait(lock, isWanted);
    woken_.wait_for(lock, std::chrono::nanoseconds(duration), isWanted);
  }
  state_ = State::kAwake;
}

bool Poller::pass() try {
  const bool wasAsked = hasUnseenWork_ && hasUnseenWork_.exchange(false);
  const bool hadSubmissions = !submitted_.isEmpty();
  takeSubmitted();
  // Asked only now, or work that came in between would be forgotten with its stream.
  const bool isBusy = hadSubmissions || !watchlist_.isEmpty();
  // For good, so that its queries never end a capture.
  if (isBusy && !isRelaxed_) isRelaxed_ = driver::relaxCaptureMode();
  if (wasAsked || !watchlist_.shouldGiveWay(hostNow())) watchlist_.poll();
  return isBusy;
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, "some GPU work has no records, because memory ran out");
  return true;
}

void Poller::run() {
  prctl(PR_SET_TIMERSLACK, 1);
  for (Nanoseconds lastBusy = hostNow(); !stopping_;) {
    if (interruptions_ != 0 || !polling_.tryLock()) {
      sched_yield();
      continue;
    }
    std::unique_lock lock(polling_, std::adopt_lock);
    if (stopping_) break;
    const bool isBusy = pass();
    const Nanoseconds now = hostNow();
    if (isBusy) lastBusy = now;
    const bool maySleep = now - lastBusy > (pollsLazily() ? kLazyLinger : kLinger);
    if (maySleep) watchlist_.forgetStreams();
    const Nanoseconds quiet = watchlist_.isEmpty() ? 0 : watchlist_.quietFor(now);
    lock.unlock();

    if (!maySleep && isLazyAt(now)) {
      rest(State::kDozing, std::max(quiet, kLazyNap));
    } else if (maySleep || quiet >= kShortestNap) {
      rest(maySleep ? State::kAsleep : State::kNapping, quiet);
      lastBusy = hostNow();
    } else if (launchingCore_.load(std::memory_order_relaxed) == sched_getcpu()) {
      // To spin here would hold up the thread that feeds the GPU.
      sched_yield();
    } else if (usualTimeOfYes() != 0 && now + kHeartbeat / 2 > watchesUntil_) {
      // A thread's first query takes longer than a short kernel does. Until this one has had a yes,
      // launching threads watch their own work.
      watchesUntil_ = now + kHeartbeat;
    }
  }
}

}  // namespace tracecup::timing

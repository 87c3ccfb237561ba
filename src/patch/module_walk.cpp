#include "patch/module_walk.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>

#include "base/clock.h"

namespace tracecup::patch {
namespace {

// Each side gives up after this long, since the other may be waiting for a lock that it holds.
constexpr Nanoseconds kWalkPatience = kSecond;

constinit std::atomic<int> walkingThreads = 0;
constinit std::atomic<int> forkingThreads = 0;
constinit thread_local int walkDepth = 0;
constinit thread_local bool isForking = false;

int ownWalks() { return walkDepth > 0 ? 1 : 0; }

void beforeFork() {
  isForking = true;
  ++forkingThreads;
  const Nanoseconds deadline = hostNow() + kWalkPatience;
  while (walkingThreads > ownWalks() && hostNow() < deadline) sched_yield();
}

void afterForkInParent() {
  isForking = false;
  --forkingThreads;
}

void afterForkInChild() {
  isForking = false;
  forkingThreads = 0;
  walkingThreads = ownWalks();
}

}  // namespace

ForkDelay::ForkDelay() {
  static constinit std::atomic<bool> registered = false;
  if (!registered && !registered.exchange(true))
    pthread_atfork(beforeFork, afterForkInParent, afterForkInChild);
  if (walkDepth++ > 0) return;
  ++walkingThreads;
  if (forkingThreads == 0 || isForking) return;
  const Nanoseconds deadline = hostNow() + kWalkPatience;
  while (forkingThreads > 0 && hostNow() < deadline) {
    --walkingThreads;
    while (forkingThreads > 0 && hostNow() < deadline) sched_yield();
    ++walkingThreads;
  }
}

ForkDelay::~ForkDelay() {
  if (--walkDepth == 0) --walkingThreads;
}

}  // namespace tracecup::patch

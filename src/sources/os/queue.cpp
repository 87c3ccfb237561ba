#include "sources/os/queue.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <string_view>

#include "sources/os/calls.h"

namespace tracecup::os {
namespace {

constexpr uint64_t kPlaces = 1U << 16U;

struct Place {
  // One more than the number of the call that it holds.
  std::atomic<uint64_t> filled;
  Call call;
};

struct Queue {
  std::atomic<uint64_t> threshold;
  alignas(64) std::atomic<uint64_t> claimed;
  std::atomic<uint64_t> taken;
  std::atomic<uint64_t> dropped;
  std::array<Place, kPlaces> places;
};
constinit Queue queue{};

constexpr uint32_t kOwnThread = UINT32_MAX;
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t threadId = 0;

uint64_t wallTime() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

uint32_t identifyThread() {
  const int savedErrno = errno;
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  errno = savedErrno;
  const auto id = static_cast<uint32_t>(gettid());
  const bool isOwn = std::string_view(name.data()).starts_with("tracecup") &&
                     id != static_cast<uint32_t>(getpid());
  return isOwn ? kOwnThread : id;
}

[[gnu::constructor]] void forgetAtFork() {
  pthread_atfork(nullptr, nullptr, [] {
    queue.threshold = 0;
    queue.taken = queue.claimed.load();
    queue.dropped = 0;
    threadId = 0;
  });
}

}  // namespace

uint64_t beginCall() { return queue.threshold != 0 && threadId != kOwnThread ? wallTime() : 0; }

void endCall(const char* function, uint64_t start) {
  if (start == 0) return;
  const uint64_t end = wallTime();
  const uint64_t threshold = queue.threshold;
  if (threshold == 0 || end < start + threshold) return;
  if (threadId == 0) threadId = identifyThread();
  if (threadId == kOwnThread) return;
  uint64_t number = queue.claimed;
  do {
    if (number >= queue.taken + kPlaces) {
      ++queue.dropped;
      return;
    }
  } while (!queue.claimed.compare_exchange_weak(number, number + 1));
  Place& place = queue.places[number % kPlaces];
  place.call = {function, start, end, threadId};
  place.filled = number + 1;
}

}  // namespace tracecup::os

using tracecup::os::queue;

void tracecupSetOsThreshold(uint64_t nanoseconds) { queue.threshold = nanoseconds; }

bool tracecupTakeOsCall(tracecup::os::Call* call) {
  const uint64_t number = queue.taken;
  const auto& place = queue.places[number % tracecup::os::kPlaces];
  if (place.filled != number + 1) return false;
  *call = place.call;
  queue.taken = number + 1;
  return true;
}

uint64_t tracecupTakeDroppedOsCalls() { return queue.dropped.exchange(0); }

#include "ending/notice.h"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "client/client.h"
#include "client/current.h"
#include "delivery/collector.h"
#include "patch/own_thread.h"
#include "timing/device_timer.h"

namespace tracecup::ending {
namespace {

// It may need the driver's lock, which the ending thread may hold.
constexpr Nanoseconds kLongestWaitForPoller = 50 * kMillisecond;
constexpr timespec kNap{0, 100 * kMicrosecond};

struct Cause {
  TracecupEnding how;
  int signal;
};

struct Notice {
  Notice() { sem_init(&wanted, 0, 0); }

  std::once_flag started;
  std::atomic<pid_t> process = 0;
  std::atomic<pid_t> thread = 0;
  sem_t wanted{};
  std::atomic<Cause> cause;
  std::atomic<uint64_t> requests = 0;
  std::atomic<uint64_t> served = 0;
  // The last request that was not served in time.
  std::atomic<uint64_t> abandoned = 0;
};
constinit PerProcess<Notice> notices;

void tellClients(Cause cause) try {
  for (timing::DeviceTimer* device : timing::DeviceTimer::all())
    device->poller.catchUp(kLongestWaitForPoller);
  delivery::Collector::instance().collectQuietly(hostNow());
  for (const client::Client& client : client::Client::all()) {
    const client::ActingAs acting(client.slot());
    if (const TracecupEndCallback callback = client.activity.endCallback)
      callback(cause.how, cause.signal);
  }
} catch (const std::exception& error) {
  warn(diagnostic::kInternalError, error.what());
}

[[noreturn]] void serve(Notice& notice) {
  notice.thread = gettid();
  for (;;) {
    if (sem_wait(&notice.wanted) != 0) continue;
    const uint64_t request = notice.requests;
    if (request != notice.served) tellClients(notice.cause);
    notice.served = request;
  }
}

}  // namespace

void prepareNotice() {
  Notice& notice = notices.get();
  std::call_once(notice.started, [&] {
    patch::startOwnThread("tracecup-end", [&notice] { serve(notice); });
    notice.process = getpid();
  });
}

bool noticeIsPrepared() {
  const Notice* notice = notices.find();
  return notice != nullptr && notice->process == getpid();
}

bool giveNotice(TracecupEnding how, int signal, Nanoseconds patience) noexcept {
  const auto wantsIt = [](const client::Client& each) {
    return each.activity.endCallback != nullptr;
  };
  if (!noticeIsPrepared() || std::ranges::none_of(client::Client::all(), wantsIt)) return true;
  Notice& notice = *notices.find();
  if (notice.thread == gettid() || notice.served < notice.abandoned) return true;

  const int savedErrno = errno;
  notice.cause = {how, signal};
  const uint64_t request = ++notice.requests;
  sem_post(&notice.wanted);
  const Nanoseconds deadline = readClock(CLOCK_MONOTONIC) + patience;
  // The C library's function would be a point at which the thread can be cancelled.
  while (notice.served < request && readClock(CLOCK_MONOTONIC) < deadline)
    syscall(SYS_nanosleep, &kNap, nullptr);
  const bool isServed = notice.served >= request;
  if (!isServed && patience == kLongestNotice) notice.abandoned = request;
  errno = savedErrno;
  return isServed;
}

}  // namespace tracecup::ending

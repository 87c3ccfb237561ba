#include "delivery/exit.h"

#include <atomic>
#include <cstdlib>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "client/client.h"
#include "delivery/collector.h"
#include "delivery/worker.h"
#include "timing/device_timer.h"

namespace tracecup::delivery {
namespace {

// A kernel may never end, and exit does not wait for it.
constexpr Nanoseconds kPatienceAtExit = 100 * kMillisecond;

constinit std::atomic<bool> hasRecords = false;

void finish() noexcept {
  beginExit();
  if (!hasRecords) return;
  try {
    timing::DeviceTimer::stopAllPollers();
    Collector::instance().reserveDriverForThisThread();
    Collector::instance().collectWhile([](const records::GpuWork&) { return true; },
                                       kPatienceAtExit);
    Collector::instance().freezeUnfinished();
    Collector::instance().reportDoubts(true);
  } catch (const std::exception&) {
    warn(diagnostic::kOutOfMemory,
         "the last GPU records could not be collected at exit: out of memory");
  }
}

}  // namespace

bool expectRecords() {
  if (hasRecords.exchange(true)) return true;
  return std::atexit(beginExit) == 0;  // In case exit() itself could not be patched.
}

void beginExit() noexcept try {
  if (processIsExiting()) return;
  // The last reading of each client's own clock, from which later GPU work gets its times.
  for (const client::Client& client : client::Client::all()) {
    if (hasRecords && client.activity.clock != nullptr)
      Collector::instance().startClock(client.slot());
  }
  noteProcessExit();
  if (hasRecords) Worker::instance().stopForExit();
} catch (const std::exception&) {
  noteProcessExit();
}

bool finishAtExit() { return std::atexit(finish) == 0; }

}  // namespace tracecup::delivery

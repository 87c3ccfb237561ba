#include "base/clock.h"

#include <sys/utsname.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "base/per_process.h"
#include "base/read_file.h"

namespace tracecup {
namespace {

constexpr Nanoseconds kAnchorLifetime = 100 * kMicrosecond;
constexpr Nanoseconds kShortestBaseline = 5 * kMillisecond;
// The ticks may have stopped or jumped in a longer one, as they do in a suspended machine.
constexpr Nanoseconds kLongestBaseline = kSecond;
// A thread that takes longer over its readings was interrupted between them.
constexpr Nanoseconds kLongestReading = 400;

bool isWsl() {
  utsname system{};
  return uname(&system) == 0 && strcasestr(system.release, "microsoft") != nullptr;
}

// The kernel gives up the ticks as its own source if they differ from core to core.
struct Ticks {
  std::string source =
      readFile("/sys/devices/system/clocksource/clocksource0/current_clocksource").value_or("tsc");
  bool areSteady = source.find("tsc") != std::string::npos || source.starts_with("kvm-clock") ||
                   source.starts_with("arch_sys_counter");
  // On WSL the wall clock jumps, so NVIDIA's library uses this one, and its clients expect that.
  clockid_t wallClock = isWsl() ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
};

}  // namespace

Nanoseconds ThreadClock::askSystem() {
  const Ticks& ticks = perProcess<Ticks>();
  const bool areSteady = ticks.areSteady;
  ticksUntilStale_ = 0;
  Reading now;
  Nanoseconds wall = 0;
  Nanoseconds took = kLongestReading;
  for (int attempt = 0; attempt < (areSteady ? 3 : 1) && took >= kLongestReading; ++attempt) {
    // In this order the anchor is early, so the system's next answer is never a step back.
    now.host = readClock(CLOCK_MONOTONIC);
    now.ticks = readTicks();
    wall = readClock(ticks.wallClock);
    took = readClock(CLOCK_MONOTONIC) - now.host;
  }
  // The offset changes only when the wall clock is set, so it stays unless a reading contradicts
  // it.
  const Nanoseconds offset = wall - (now.host + took / 2);
  if (std::abs(offset - wallOffset_) > took / 2) wallOffset_ = offset;
  if (!areSteady || took >= kLongestReading) return now.host;

  anchor_ = now;
  measureTickLength(now);
  if (tickLength_ != 0) ticksUntilStale_ = (kAnchorLifetime << kFractionBits) / tickLength_;
  return now.host;
}

void ThreadClock::measureTickLength(const Reading& now) {
  const Nanoseconds passed = now.host - baseline_.host;
  if (passed < kShortestBaseline) return;
  if (baseline_.host != 0 && passed < kLongestBaseline && now.ticks > baseline_.ticks) {
    tickLength_ = (static_cast<uint64_t>(passed) << kFractionBits) / (now.ticks - baseline_.ticks);
  }
  baseline_ = now;
}

}  // namespace tracecup

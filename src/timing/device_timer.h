#pragma once

#include <vector>

#include "timing/polling/poller.h"
#include "timing/polling/resolver.h"

namespace tracecup::timing {

// Whether some client wants times on the GPU's own clock, which only stamps can read.
bool gpuClockIsWanted();
void requestGpuClock(bool isWanted);

// What timing needs on one device. Never freed.
struct DeviceTimer {
  static DeviceTimer& of(CUdevice device);
  static std::vector<DeviceTimer*> all();
  // For exit. Afterwards only pollNow() polls.
  static void stopAllPollers();

  explicit DeviceTimer(CUdevice device);

  // True about a hundred times a second while the GPU's clock is wanted.
  bool isStampDue(Nanoseconds now) const;

  const int capability;
  History history;
  ClockSync clock;
  // The same by the first stamps of graphs, whose arrival is only inferred.
  ClockSync graphClock;
  Poller poller{history};
  Resolver resolver;

  alignas(kCacheLine) std::atomic<Nanoseconds> lastStamp = 0;
  // Cleared if the driver turns out to refuse them.
  std::atomic<bool> hasHandoverEvents = true;
};

}  // namespace tracecup::timing

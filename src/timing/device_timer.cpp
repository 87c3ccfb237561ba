#include "timing/device_timer.h"

#include <map>

#include "base/per_process.h"
#include "model/device.h"

namespace tracecup::timing {
namespace {

constinit std::atomic<bool> isGpuClockRequested = false;

constexpr Nanoseconds kClockSyncInterval = 10 * kMillisecond;

struct DeviceTimers {
  std::mutex mutex;
  std::map<CUdevice, DeviceTimer> byDevice;
  bool areStopped = false;
};

Nanoseconds clockTickOf(int capability) { return capability >= 90 ? 32 : 1024; }

// By the generation of PCIe that the GPU is built for. One that shares the host's page tables has
// another link.
Platform platformOf(CUdevice device, int capability) {
  Platform platform;
  if (capability < 90) platform.usualBusRate = capability >= 80 ? 25 : 12;
  const bool isOnPcie =
      model::attributeOf(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 1 &&
      model::attributeOf(device,
                         CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 1;
  if (isOnPcie && capability <= 90) platform.highestBusRate = 58;
  return platform;
}

}  // namespace

DeviceTimer& DeviceTimer::of(CUdevice device) {
  auto& [mutex, byDevice, areStopped] = perProcess<DeviceTimers>();
  const std::lock_guard lock(mutex);
  const auto [entry, isNew] = byDevice.try_emplace(device, device);
  if (isNew && areStopped) entry->second.poller.stop();
  return entry->second;
}

std::vector<DeviceTimer*> DeviceTimer::all() {
  auto& timers = perProcess<DeviceTimers>();
  const std::lock_guard lock(timers.mutex);
  std::vector<DeviceTimer*> all;
  all.reserve(timers.byDevice.size());
  for (auto& [device, timer] : timers.byDevice) all.push_back(&timer);
  return all;
}

void DeviceTimer::stopAllPollers() {
  auto& timers = perProcess<DeviceTimers>();
  const std::lock_guard lock(timers.mutex);
  timers.areStopped = true;
  for (auto& [device, timer] : timers.byDevice) timer.poller.stop();
}

DeviceTimer::DeviceTimer(CUdevice device)
    : capability(model::capabilityOf(device)),
      clock(clockTickOf(capability)),
      graphClock(clockTickOf(capability)),
      resolver(history, clock, platformOf(device, capability)) {}

bool DeviceTimer::isStampDue(Nanoseconds now) const {
  return gpuClockIsWanted() && now - lastStamp > kClockSyncInterval;
}

bool gpuClockIsWanted() { return isGpuClockRequested; }

void requestGpuClock(bool isWanted) { isGpuClockRequested = isWanted; }

}  // namespace tracecup::timing

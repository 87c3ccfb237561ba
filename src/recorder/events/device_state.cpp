#include "recorder/events/device_state.h"

#include <utility>

namespace tracecup::recorder {

void DeviceState::set(uint64_t device, trace::Counter counter, uint64_t value, uint64_t time) {
  const auto [entry, isNew] = values_.try_emplace({device, counter}, value);
  if (!isNew && std::exchange(entry->second, value) == value) return;
  trace::Event event{.category = trace::Category::kCounter,
                     .name = wordFor(counter),
                     .start = time,
                     .counter = counter};
  event.numbers.set(trace::Number::kDevice, device);
  event.numbers.set(trace::Number::kValue, value);
  writer_.add(event);
}

void DeviceState::addReadings(const CUpti_ActivityEnvironment& record) {
  using enum trace::Counter;
  const auto add = [&](trace::Counter counter, uint64_t value) {
    set(record.deviceId, counter, value, record.timestamp);
  };
  if (record.environmentKind == CUPTI_ACTIVITY_ENVIRONMENT_SPEED) {
    constexpr unsigned kHeldDown = CUPTI_CLOCKS_THROTTLE_REASON_SW_POWER_CAP |
                                   CUPTI_CLOCKS_THROTTLE_REASON_HW_SLOWDOWN |
                                   CUPTI_CLOCKS_THROTTLE_REASON_UNKNOWN;
    add(kSmClock, record.data.speed.smClock);
    add(kMemoryClock, record.data.speed.memoryClock);
    add(kThrottled, (record.data.speed.clocksThrottleReasons & kHeldDown) != 0 ? 1 : 0);
  } else if (record.environmentKind == CUPTI_ACTIVITY_ENVIRONMENT_POWER) {
    add(kPower, record.data.power.power);
    add(kPowerLimit, record.data.power.powerLimit);
  } else if (record.environmentKind == CUPTI_ACTIVITY_ENVIRONMENT_TEMPERATURE) {
    add(kTemperature, record.data.temperature.gpuTemperature);
  }
}

void DeviceState::addMemory(const trace::Event& event) {
  using trace::Number;
  if (event.destinationMemory == trace::MemoryKind::kPinned) return;
  const uint64_t address = event.numbers[Number::kAddress];
  uint64_t device = event.numbers[Number::kDevice];
  if (const auto earlier = byAddress_.extract(address)) {
    inUse_[earlier.mapped().device] -= earlier.mapped().bytes;
    if (event.operation == trace::MemoryOperation::kRelease) device = earlier.mapped().device;
  }
  if (event.operation == trace::MemoryOperation::kAllocation) {
    byAddress_[address] = {device, event.numbers[Number::kBytes]};
    inUse_[device] += event.numbers[Number::kBytes];
  }
  set(device, trace::Counter::kMemoryInUse, inUse_[device], event.start);
}

}  // namespace tracecup::recorder

#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace tracecup::client {

// The attributes that have an effect, by CUPTI's numbers, which older headers lack.
enum class Attribute : uint8_t {
  kUserDefinedRecords = 11,
  kSubscriberState,
  kHardwareEvents,
  kAllocationSource,
  kLatencyTimes,
  kAllSyncRecords,
  kEventTimes,
  kLaunchAttributes,
  kDeviceGraphs,
  kThreadIdType = 21,
  kClock,
  kGraphicsMode,
};

// The values of cuptiActivitySetAttribute. Most size device buffers and choose how host buffers are
// filled, and this library needs neither, so they are only kept for clients to read back.
class Attributes {
 public:
  // 0 for a number that is no attribute.
  static size_t sizeOf(CUpti_ActivityAttribute attribute);

  uint64_t get(Attribute attribute) const;
  void set(Attribute attribute, uint64_t value);
  void reset();

 private:
  struct Setting {
    std::atomic<bool> isSet = false;
    std::atomic<uint64_t> value = 0;
  };

  std::array<Setting, 25> settings_{};
};

}  // namespace tracecup::client

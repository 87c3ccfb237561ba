#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace tracecup::client {

// The values of cuptiActivitySetAttribute. They size device buffers and choose how host buffers are
// filled, and this library needs neither, so they are only kept for clients to read back.
class Attributes {
 public:
  // 0 for a number that is no attribute.
  static size_t sizeOf(CUpti_ActivityAttribute attribute);

  uint64_t get(CUpti_ActivityAttribute attribute) const;
  void set(CUpti_ActivityAttribute attribute, uint64_t value);
  void reset();

 private:
  struct Setting {
    std::atomic<bool> isSet = false;
    std::atomic<uint64_t> value = 0;
  };

  std::array<Setting, 16> settings_{};
};

}  // namespace tracecup::client

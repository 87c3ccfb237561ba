// An event, cut down to what the analyses in time order need.
#pragma once

#include <cstdint>

namespace tracecup::analysis {

// An index into a table of texts. 0 is the empty text.
using TextId = uint32_t;

// Spans that start together come in this order.
enum class SpanKind : uint8_t { kRange, kCall, kSample, kOsCall, kCompute, kCommunication, kCopy };

enum class Role : uint8_t {
  kNone,
  // Calls
  kLaunch,
  kGraphLaunch,
  kAsynchronousCopy,
  kSynchronousCopy,
  kSynchronousMemset,
  kWait,
  kAllocation,
  // It waits for the GPU too.
  kRelease,
  // A large copy of pageable memory, or its call.
  kPageableCopy,
  // Ranges
  kAnnotation,
  // It may end on another thread, so it belongs to none.
  kProcessRange,
  kOperator,
  kFunction,
  kCollectiveCall,
};

inline bool isBlockingCopy(Role role) {
  return role == Role::kPageableCopy || role == Role::kSynchronousCopy;
}

struct Span {
  uint64_t start;
  uint64_t end;
  TextId name;
  TextId site;
  uint32_t stack;
  uint32_t correlation;
  // The stream of GPU work, or else the thread.
  uint32_t lane;
  // A copy's KiB. For a collective's kernel, its group. For its call, a number that is the same on
  // all of its ranks.
  uint32_t value;
  uint16_t device;
  SpanKind kind;
  Role role;

  bool isWork() const { return kind >= SpanKind::kCompute; }
  uint64_t duration() const { return end - start; }
};

inline uint64_t combined(uint64_t a, uint64_t b) {
  const uint64_t product = (a * 0xD6E8'FEB8'6659'FD93 + b + 1) * 0x9E37'79B9'7F4A'7C15;
  return product ^ product >> 32U;
}

}  // namespace tracecup::analysis

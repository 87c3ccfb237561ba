// libtracecup_osrt.so times the C library's blocking calls, in a process that has it preloaded. In
// any other these functions are null.
#pragma once

#include <cstdint>

namespace tracecup::os {

// Times are on the wall clock.
struct Call {
  const char* function = nullptr;
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t thread = 0;
};

}  // namespace tracecup::os

extern "C" {
// Calls of at least this many nanoseconds are kept. With 0, as at first and after a fork, none are.
[[gnu::weak]] void tracecupSetOsThreshold(uint64_t nanoseconds);
// For one thread at a time. False if none is waiting.
[[gnu::weak]] bool tracecupTakeOsCall(tracecup::os::Call* call);
[[gnu::weak]] uint64_t tracecupTakeDroppedOsCalls();
}

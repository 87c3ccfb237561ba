// Where timed calls wait for the recorder. They can come from inside malloc or a signal handler, so
// nothing here allocates or locks.
#pragma once

#include <cstdint>

namespace tracecup::os {

// The time, or 0 while no calls are kept.
uint64_t beginCall();
// Keeps the call if it took long enough. It leaves errno alone.
void endCall(const char* function, uint64_t start);

}  // namespace tracecup::os

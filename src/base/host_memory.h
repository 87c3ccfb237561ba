#pragma once

#include <cstdint>

namespace tracecup {

// How many more bytes the process can use without swapping or passing its container's limit.
uint64_t availableHostMemory();

}  // namespace tracecup

// Whether any client wants records of GPU work. While none does, nothing is timed.
#pragma once

#include <atomic>

namespace tracecup::cuda {

bool gpuWorkIsTraced();

// The same, as a condition for a handler.
const std::atomic<bool>& gpuWorkFlag();

void setGpuWorkTraced(bool isTraced);

}  // namespace tracecup::cuda

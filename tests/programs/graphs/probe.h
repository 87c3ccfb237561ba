// Kernels that log each of their turns by the GPU's clock. None spins for ever.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace tracecup::graphs {

inline constexpr uint32_t kTags = 64;
inline constexpr uint32_t kMostTurns = 50'000;
inline constexpr uint64_t kPatience = 2'000'000'000;

struct Span {
  // Inverted, so that the earliest is the greatest.
  unsigned long long invertedStart;
  unsigned long long end;
};

// What the kernels with one tag did.
struct Tally {
  uint32_t blocks;
  uint32_t turns;
  uint32_t total;
};

struct Summary {
  Tally tallies[kTags];
  uint8_t usedSms[1024];
  uint32_t timedOut;
};

// In device memory that starts as zeros. Kernels with one tag need one grid, to tell their turns.
struct Log {
  Summary summary;
  Span spans[kTags][kMostTurns];
};

// In pinned memory.
struct Gate {
  volatile uint32_t isReached;
  volatile uint32_t isOpen;
};

// Sets a condition to `first` + turn % `period`. For a loop, to whether the period goes on.
struct Steering {
  cudaGraphConditionalHandle handle;
  uint32_t period;
  uint32_t first;
  bool isLoop;
};

struct Probe {
  Log* log;
  uint32_t tag;
  uint32_t amount;  // Each block adds it to the total.
  uint64_t nanoseconds;
  bool triggers;  // Lets a dependent start at once.
  bool depends;   // Halfway through its time, waits for the kernel before it.
  Gate* gate;     // If not null, waits until the host opens it.
  Steering steering;
};

// Changes a node whose parameter is a Probe.
struct DeviceUpdate {
  cudaGraphDeviceNode_t node;
  uint32_t amount;
  bool isEnabled;
};

// These take a Probe. Only the second steers.
const void* probeKernel();
const void* steeringKernel();
// Takes a DeviceUpdate, and traps if it is refused.
const void* updatingKernel();

}  // namespace tracecup::graphs

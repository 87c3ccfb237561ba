// Kernels that time themselves by the GPU's clock. None spins for ever.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracecup::differential {

inline constexpr size_t kMostOperations = 160;
inline constexpr uint64_t kPatience = 50'000'000;
inline constexpr uint32_t kPings = 40;

// What a program's kernels write, in device memory that starts as zeros.
struct Board {
  // Inverted, so that the earliest is the greatest.
  unsigned long long invertedStarts[kMostOperations];
  unsigned long long ends[kMostOperations];
  uint32_t arrivals[kMostOperations];
  uint32_t timedOut;
};

// Each block does these in order.
struct Task {
  Board* board;
  size_t index;
  bool triggers;                  // Lets a dependent launch start.
  const volatile uint32_t* gate;  // If not null, waits until the host sets it.
  size_t meeting;                 // Waits until `quorum` blocks have come to this meeting.
  uint32_t quorum;
  uint64_t nanoseconds;
  bool depends;             // Halfway through that time, waits for the kernel before it.
  volatile float* ballast;  // Always null, which the compiler cannot know.
};

// In pinned memory. The GPU answers each of the host's pings with the time.
struct Pings {
  alignas(64) volatile uint32_t sent;
  alignas(64) volatile uint64_t answers[kPings];
  volatile uint64_t tick;
};

// These take a Task.
const void* lightKernel();
const void* kernelWithManyRegisters();
// Takes a Pings*.
const void* answeringKernel();

}  // namespace tracecup::differential

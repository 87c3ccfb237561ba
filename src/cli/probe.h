#pragma once

#include <cstdint>

namespace tracecup::cli {

// The probe launches this many kernels on an idle stream, and then as many without waiting.
inline constexpr int kProbeLaunches = 25;
inline constexpr uint64_t kProbeKernelNanoseconds = 100'000;

// The CUDA program that `tracecup doctor` traces. It prints the checks of the driver and the
// devices, and returns the exit status.
int probe();

}  // namespace tracecup::cli

#include <cstddef>

#include "programs/graphs/probe.h"

namespace tracecup::graphs {
namespace {

__device__ unsigned long long now() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__device__ void spinUntil(uint64_t time) {
  while (now() < time) {
  }
}

// Returns the turn.
__device__ uint32_t arrive(const Probe& probe) {
  Summary& summary = probe.log->summary;
  Tally& tally = summary.tallies[probe.tag];
  const uint32_t turn = atomicAdd(&tally.blocks, 1) / gridDim.x;
  atomicMax(&tally.turns, turn + 1);
  atomicAdd(&tally.total, probe.amount);
  unsigned sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  summary.usedSms[sm % sizeof summary.usedSms] = 1;
  return turn;
}

__device__ void waitAtGate(const Probe& probe, uint64_t start) {
  probe.gate->isReached = 1;
  while (probe.gate->isOpen == 0 && now() - start < kPatience) {
  }
  if (probe.gate->isOpen == 0) probe.log->summary.timedOut = 1;
}

// All that waits for memory comes before this, so that the span covers it.
__device__ void finish(const Probe& probe, uint32_t turn, unsigned long long start) {
  Span& span = probe.log->spans[probe.tag][turn < kMostTurns ? turn : kMostTurns - 1];
  atomicMax(&span.invertedStart, ~start);
  spinUntil(start + probe.nanoseconds / 2);
#if __CUDA_ARCH__ >= 900
  if (probe.depends) cudaGridDependencySynchronize();
#endif
  spinUntil(now() + probe.nanoseconds / 2);
  atomicMax(&span.end, now());
}

// Few registers, so that only its threads and shared memory limit it.
__global__ __maxnreg__(32) void plain(Probe probe) {
  const unsigned long long start = now();
#if __CUDA_ARCH__ >= 900
  if (probe.triggers) cudaTriggerProgrammaticLaunchCompletion();
#endif
  if (threadIdx.x == 0) {
    const uint32_t turn = arrive(probe);
    if (probe.gate != nullptr) waitAtGate(probe, start);
    finish(probe, turn, start);
  }
  // The other warps keep their place on the SM.
  __syncthreads();
}

__global__ void steer(Probe probe) {
  const unsigned long long start = now();
  if (threadIdx.x != 0) return;
  const uint32_t turn = arrive(probe);
  const Steering& steering = probe.steering;
  const uint32_t phase = turn % steering.period;
  cudaGraphSetConditional(steering.handle,
                          steering.isLoop ? phase + 1 != steering.period : steering.first + phase);
  finish(probe, turn, start);
}

__global__ void change(DeviceUpdate update) {
  if (cudaGraphKernelNodeSetParam(update.node, offsetof(Probe, amount), update.amount) != 0 ||
      cudaGraphKernelNodeSetEnabled(update.node, update.isEnabled) != 0)
    __trap();
}

}  // namespace

const void* probeKernel() { return reinterpret_cast<const void*>(plain); }
const void* steeringKernel() { return reinterpret_cast<const void*>(steer); }
const void* updatingKernel() { return reinterpret_cast<const void*>(change); }

}  // namespace tracecup::graphs

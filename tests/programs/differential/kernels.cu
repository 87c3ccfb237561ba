#include "programs/differential/kernels.h"

namespace tracecup::differential {
namespace {

__device__ unsigned long long now() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__device__ void spinFor(uint64_t nanoseconds) {
  for (const uint64_t start = now(); now() - start < nanoseconds;) {
  }
}

// Once one kernel has given up, so do the rest.
__device__ void waitUntil(const volatile uint32_t* value, uint32_t wanted, Board* board) {
  volatile uint32_t& timedOut = board->timedOut;
  for (const uint64_t start = now(); *value < wanted && timedOut == 0;)
    if (now() - start > kPatience) timedOut = 1;
}

__device__ void perform(const Task& task) {
  const unsigned long long start = now();
#if __CUDA_ARCH__ >= 900
  if (task.triggers) cudaTriggerProgrammaticLaunchCompletion();
#endif
  if (threadIdx.x == 0) {
    Board* board = task.board;
    atomicMax(&board->invertedStarts[task.index], ~start);
    if (task.gate != nullptr) waitUntil(task.gate, 1, board);
    if (task.quorum != 0) {
      atomicAdd(&board->arrivals[task.meeting], 1);
      waitUntil(&board->arrivals[task.meeting], task.quorum, board);
    }
    spinFor(task.nanoseconds / 2);
#if __CUDA_ARCH__ >= 900
    if (task.depends) cudaGridDependencySynchronize();
#endif
    spinFor(task.nanoseconds / 2);
    atomicMax(&board->ends[task.index], now());
  }
  // The other warps keep their place on the SM.
  __syncthreads();
}

__global__ void light(Task task) { perform(task); }

__global__ void manyRegisters(Task task) {
  perform(task);
  if (task.ballast == nullptr) return;
  constexpr int kLive = 112;
  float values[kLive];
#pragma unroll
  for (int i = 0; i < kLive; ++i) values[i] = task.ballast[i];
#pragma unroll
  for (int i = 0; i < kLive; ++i) task.ballast[i] = values[kLive - 1 - i];
}

__global__ void answer(Pings* pings) {
  const uint64_t start = now();
  for (uint32_t i = 0; i < kPings; ++i) {
    while (pings->sent <= i)
      if (now() - start > 10 * kPatience) return;
    pings->answers[i] = now();
  }
  uint64_t tick = ~uint64_t{0};
  for (int i = 0; i < 8; ++i) {
    const uint64_t before = now();
    uint64_t after = before;
    while (after == before) after = now();
    tick = after - before < tick ? after - before : tick;
  }
  pings->tick = tick;
}

}  // namespace

const void* lightKernel() { return reinterpret_cast<const void*>(light); }
const void* kernelWithManyRegisters() { return reinterpret_cast<const void*>(manyRegisters); }
const void* answeringKernel() { return reinterpret_cast<const void*>(answer); }

}  // namespace tracecup::differential

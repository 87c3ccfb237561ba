// Launches that a timer could change, each behind a backlog of plain ones.
#include <cooperative_groups.h>

#include <chrono>
#include <thread>

#include "awkward.h"

namespace {

constexpr int kRounds = 40;

struct Large {
  int values[5000];
};

__global__ void takeLarge(int* total, Large large) { atomicAdd(total, large.values[4999]); }

__global__ void useStack(int* total, int index) {
  volatile int values[8000];
  for (int i = 0; i < 8000; ++i) values[i] = i == index ? 1 : 0;
  atomicAdd(total, values[index]);
}

__global__ void useHeap(int* total) {
  int* value = new int(1);
  atomicAdd(total, *value);
  delete value;
}

__global__ void print(int* total) { printf("%c", atomicAdd(total, 1) >= 0 ? '.' : '!'); }

__global__ void useShared(int* total, int last) {
  extern __shared__ volatile int shared[];
  shared[last] = 1;
  atomicAdd(total, shared[last]);
}

__global__ void cooperate(int* total) {
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) atomicAdd(total, 1);
}

// The result is wrong unless each one waits for the last.
__global__ void passOn(volatile int* total, int expected) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  const bool isInTurn = *total == expected;
  __nanosleep(20'000);
  *total = isInTurn ? expected + 1 : -1;
}

int* warmedUp() {
  int* counter = newCounter();
  for (int i = 0; i < kRounds; ++i) add<<<1, 1>>>(counter);
  return counter;
}

void demanding() {
  int* counter = warmedUp();
  Large large{};
  large.values[4999] = 1;
  takeLarge<<<1, 1>>>(counter, large);
  useStack<<<1, 1>>>(counter, 7999);
  useHeap<<<1, 1>>>(counter);
  print<<<1, 1>>>(counter);
  void* argument = &counter;
  cudaLaunchCooperativeKernel(cooperate, 64, 1, &argument);
  for (const int bytes : {60'000, 64'000}) {
    useShared<<<1, 1, bytes>>>(counter, 0);
    std::printf("%s ", cudaGetErrorName(cudaGetLastError()));
    cudaFuncSetAttribute(useShared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    useShared<<<1, 1, bytes>>>(counter, bytes / 4 - 1);
  }
  add<<<1, 2048>>>(counter);
  std::printf("%s ", cudaGetErrorName(cudaGetLastError()));
  cudaDeviceSynchronize();
  printCounter(counter);
}

void overlapping() {
  int* counter = warmedUp();
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  for (unsigned i = 0; i < 1000; ++i) {
    const cudaLaunchConfig_t config{1, 1, 0, nullptr, &early, i % 50 < 25 ? 0U : 1U};
    cudaLaunchKernelEx(&config, passOn, counter, kRounds + i);
  }
  printCounter(counter);
}

__global__ void fault(int* nowhere) { *nowhere = 1; }

void lateFault() {
  int* counter = warmedUp();
  cudaDeviceSynchronize();
  // Events cannot be read after a fault, so the worker gets time for those that have finished.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  fault<<<1, 1>>>(nullptr);
  printCounter(counter);
}

}  // namespace

int main(int argc, char** argv) {
  const Situations situations{
      {"demanding", demanding}, {"overlapping", overlapping}, {"fault", lateFault}};
  situations.at(argc == 2 ? argv[1] : "")();
}

// What the programs share that run one awkward situation, named by their argument.
#pragma once

#include <cstdio>
#include <map>
#include <string>

__global__ void add(int* total) { atomicAdd(total, 1); }

inline int* newCounter() {
  int* counter = nullptr;
  cudaMalloc(&counter, sizeof(int));
  cudaMemset(counter, 0, sizeof(int));
  return counter;
}

inline void printCounter(const int* counter) {
  int value = -1;
  const cudaError_t error = cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("%d %s\n", value, cudaGetErrorName(error));
}

using Situations = std::map<std::string, void (*)()>;

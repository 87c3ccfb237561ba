// A variable of each sort, and a string literal, which is none.
#include <cstdio>

__device__ int zeroed[16];
__device__ int initialised[4] = {1, 2, 3, 4};
__constant__ int constant[2];
__managed__ int managed[8];
static __device__ int internal[3];

extern "C" __global__ void touch(int index) {
  internal[index] += zeroed[index] + initialised[index] + constant[index] + managed[index];
  if (index < 0) printf("%d\n", internal[1]);
}

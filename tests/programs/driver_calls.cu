// Kernels with and without calls to the driver's device functions.
#include <cassert>
#include <cstdio>

extern "C" __global__ void plain(int* value) { ++*value; }

extern "C" __global__ void asserts(const int* value) { assert(*value != 0); }

extern "C" __global__ void prints(const int* value) { printf("%d\n", *value); }

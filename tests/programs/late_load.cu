// Starts CUDA, launches a kernel, loads the library that its argument names, and launches two more.
#include <dlfcn.h>

__global__ void tick() {}

int main(int argc, char** argv) {
  tick<<<1, 1>>>();
  cudaDeviceSynchronize();
  if (argc != 2 || dlopen(argv[1], RTLD_NOW) == nullptr) return 1;
  for (unsigned blocks = 2; blocks <= 3; ++blocks) {
    tick<<<blocks, 1>>>();
    cudaDeviceSynchronize();
  }
  return cudaGetLastError();
}

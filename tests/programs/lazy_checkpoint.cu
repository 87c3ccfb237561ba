// Saves a checkpoint before its module has been used, and so before the runtime has loaded it.
#include <cupti_checkpoint.h>

#include <cstdio>

__device__ int counter = 5;

__global__ void count() { ++counter; }

int main() {
  using namespace NV::Cupti::Checkpoint;
  cudaFree(nullptr);
  CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE};
  if (cuptiCheckpointSave(&handle) != CUPTI_SUCCESS) return 1;
  for (int pass = 0; pass < 2; ++pass) {
    int value = 0;
    count<<<1, 1>>>();
    cudaMemcpyFromSymbol(&value, counter, sizeof value);
    std::printf("%d\n", value);
    if (cuptiCheckpointRestore(&handle) != CUPTI_SUCCESS) return 1;
  }
  return cudaGetLastError();
}

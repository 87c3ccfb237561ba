// Saving and restoring device memory.
#include <cuda_runtime_api.h>

#include "bench/native/checkpoint_library.h"
#include "bench/native/client.h"
#include "bench/native/harness.h"

namespace tracecup::bench {

// Each round saves into a new checkpoint, which includes allocating its storage.
void measureCheckpoint(const std::string& library) {
  constexpr size_t kBytes = size_t{4} << 30U;
  constexpr int kCheckpoints = 15;
  loadLibrary(library);
  const CheckpointLibrary checkpoints(library);
  void* memory = nullptr;
  CUcontext context = nullptr;
  check(cudaMalloc(&memory, kBytes));
  check(cuCtxGetCurrent(&context));
  const auto timeAfterFilling = [&](int value, auto operation, CUpti_Checkpoint& handle) {
    check(cudaMemset(memory, value, kBytes));
    check(cudaDeviceSynchronize());
    return nanosecondsOf([&] {
      check(operation(&handle));
      check(cudaDeviceSynchronize());
    });
  };
  Samples saves;
  Samples restores;
  for (int round = 0; round < kCheckpoints; ++round) {
    CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE, context};
    saves.push_back(timeAfterFilling(1, checkpoints.save, handle));
    restores.push_back(timeAfterFilling(2, checkpoints.restore, handle));
    check(checkpoints.free(&handle));
    char last = 0;
    check(cudaMemcpy(&last, static_cast<char*>(memory) + kBytes - 1, 1, cudaMemcpyDeviceToHost));
    if (last != 1) throw std::runtime_error("the memory was not restored");
  }
  report("save", saves);
  report("restore", restores);
}

}  // namespace tracecup::bench

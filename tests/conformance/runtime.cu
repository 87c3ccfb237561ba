// Scenarios that need NVIDIA's runtime, and so a GPU.
#include <cuda_runtime.h>

#include <vector>

#include "account.h"

__device__ int deviceVariable[16];
__managed__ int managedVariable[16];

__global__ void bump(int* data) {
  __shared__ int tile[32];
  tile[threadIdx.x % 32] = *data;
  __syncthreads();
  *data = tile[0] + deviceVariable[0] + managedVariable[0];
}

namespace conformance {
namespace {

void runtimeCalls() {
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
               CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME,
               CUPTI_ACTIVITY_KIND_DRIVER});
  watchDomains({CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API});
  int* data = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<int> host(16);
  REQUIRE(cudaFree(nullptr));
  STEP(cudaMalloc(&data, 4096));
  STEP(cudaStreamCreate(&stream));
  STEP(cudaMemset(data, 1, 128));
  STEP(cudaMemcpy(data, host.data(), 64, cudaMemcpyHostToDevice));

  const auto chevrons = [&](unsigned threads) {
    bump<<<2, threads, 0, stream>>>(data);
    return cudaGetLastError();
  };
  STEP(chevrons(32));
  STEP(chevrons(32));
  STEP(chevrons(4096));
  void* arguments[] = {&data};
  const void* symbol = reinterpret_cast<const void*>(bump);
  STEP(cudaLaunchKernel(symbol, 3, 32, arguments, 0, stream));
  const cudaLaunchConfig_t config{5, 32, 0, stream, nullptr, 0};
  STEP(cudaLaunchKernelExC(&config, symbol, arguments));
  STEP(cudaLaunchCooperativeKernel(symbol, 4, 32, arguments, 0, stream));
  STEP(cudaLaunchKernel(static_cast<const void*>(host.data()), 1, 1, arguments, 0, stream));
  STEP(cudaGetLastError());

  STEP(cudaMemcpyToSymbol(deviceVariable, host.data(), 64));
  STEP(cudaMemcpyFromSymbolAsync(data, deviceVariable, 64, 0, cudaMemcpyDeviceToDevice, stream));
  STEP(cudaMemcpy(managedVariable, data, 64, cudaMemcpyDefault));
  STEP(cudaMemset2DAsync(data, 512, 2, 10, 3, stream));
  STEP(cudaMemset3D(make_cudaPitchedPtr(data, 512, 512, 4), 3, make_cudaExtent(10, 2, 2)));
  onApiCallback = [&](const CUpti_CallbackData& call) {
    if (call.callbackSite != CUPTI_API_ENTER ||
        call.functionName != std::string("cudaPeekAtLastError"))
      return;
    int version = 0;
    cuDriverGetVersion(&version);
    cudaMemset(data, 0, 4);
  };
  STEP(cudaPeekAtLastError());
  STEP(cudaStreamDestroy(stream));
  STEP(cudaFree(data));
}

const Scenario kRuntimeCalls("runtime_calls", runtimeCalls);

}  // namespace
}  // namespace conformance

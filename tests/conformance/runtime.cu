// Scenarios that need NVIDIA's runtime, and so a GPU.
#include <cuda_runtime.h>

#include <vector>

#include "account.h"
#include "bench/native/checkpoint_library.h"
#include "support/memories.h"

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

void runtimeModules() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMORY2});
  watchResources(watchDomains({}),
                 {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING});
  int* data = nullptr;
  STEP(cudaMalloc(&data, 4096));
  const auto launch = [&] {
    bump<<<1, 32>>>(data);
    return cudaGetLastError();
  };
  STEP(launch());
  STEP(launch());
  STEP(cudaDeviceReset());
}

// The runtime's own variables come from PTX, and the module's from a cubin.
void checkpointVariables() {
  const tracecup::bench::CheckpointLibrary library;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  void* address = nullptr;
  std::map<std::string, support::Memory> variables;
  REQUIRE(cudaGetSymbolAddress(&address, deviceVariable));
  variables.try_emplace("deviceVariable", reinterpret_cast<CUdeviceptr>(address),
                        sizeof deviceVariable);
  variables.try_emplace("managedVariable", reinterpret_cast<CUdeviceptr>(&managedVariable[0]),
                        16 * sizeof(int));
  REQUIRE(cuModuleLoad(&module, support::variablesFatBinary().c_str()));
  for (const char* name : {"zeroed", "initialised", "constant", "managed"}) {
    variables.emplace(name, support::variable(module, name));
  }
  REQUIRE(cuCtxGetCurrent(&context));
  using tracecup::bench::CUpti_Checkpoint;
  CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE, context};
  for (const auto& [name, memory] : variables) memory.fill(1);
  STEP(library.save(&handle));
  for (const auto& [name, memory] : variables) memory.fill(2);
  STEP(library.restore(&handle));
  for (const auto& each : variables)
    runStep("restored " + each.first, [&] { return each.second.holds(1); });
}

// The simulated driver, which stands in at link time, does not have these.
#define LOOK_UP(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_DEFAULT, #name))

void greenContexts() {
  recordKinds({CUPTI_ACTIVITY_KIND_CONTEXT});
  watchResources(watchDomains({}), {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING});
  STEP(cudaFree(nullptr));
  CUdevResource whole{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  unsigned parts = 1;
  REQUIRE(LOOK_UP(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  REQUIRE(LOOK_UP(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, 16));
  REQUIRE(LOOK_UP(cuDevResourceGenerateDesc)(&description, &part, 1));
  STEP(LOOK_UP(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  STEP(LOOK_UP(cuCtxFromGreenCtx)(&context, green));
  STEP(LOOK_UP(cuGreenCtxDestroy)(green));
}

const Scenario kRuntimeCalls("runtime_calls", runtimeCalls);
const Scenario kRuntimeModules("runtime_modules", runtimeModules);
const Scenario kCheckpointVariables("checkpoint_variables", checkpointVariables);
const Scenario kGreenContexts("green_contexts", greenContexts);

}  // namespace
}  // namespace conformance

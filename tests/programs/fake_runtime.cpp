// NVIDIA's runtime does not start on the simulated driver. This one does, and reaches the driver in
// the same way: it loads it at the first call, and keeps what cuGetProcAddress returns.
#include "fake_runtime.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "cli/probe_kernels.h"

namespace {

template <typename Function>
Function* lookUp(const char* name) {
  static void* const kDriver = dlopen("libcuda.so.1", RTLD_NOW);
  auto* getAddress =
      reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(kDriver, "cuGetProcAddress_v2"));
  void* address = nullptr;
  getAddress(name, &address, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return reinterpret_cast<Function*>(address);
}

#define LOOK_UP(name) lookUp<decltype(name)>(#name)

decltype(&cuDevicePrimaryCtxRelease) releaseContext = nullptr;

// At exit this comes after the driver has shut down, as the real runtime's does.
[[gnu::destructor]] void shutDown() {
  if (releaseContext != nullptr) releaseContext(0);
}

struct Runtime {
  Runtime() {
    CUlibrary library = nullptr;
    LOOK_UP(cuInit)(0);
    LOOK_UP(cuDevicePrimaryCtxRetain)(&context, 0);
    releaseContext = LOOK_UP(cuDevicePrimaryCtxRelease);
    LOOK_UP(cuLibraryLoadData)
    (&library, tracecup::demo::kKernels, nullptr, nullptr, 0, nullptr, nullptr, 0);
    LOOK_UP(cuLibraryGetKernel)(&spin, library, "spin");
  }

  decltype(&cuCtxSetCurrent) setCurrent = LOOK_UP(cuCtxSetCurrent);
  decltype(&cuLaunchKernel) launch = LOOK_UP(cuLaunchKernel);
  // Before CUDA 13 it takes no argument, and ignores the one that it is given.
  CUresult (*synchronize)(CUcontext) = lookUp<CUresult(CUcontext)>("cuCtxSynchronize");
  CUcontext context = nullptr;
  CUkernel spin = nullptr;
};

const Runtime& runtime() {
  static const Runtime kRuntime;
  kRuntime.setCurrent(kRuntime.context);
  return kRuntime;
}

}  // namespace

void fakeSpinStub() {}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  *runtimeVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t* kernelPtr, const void* entryFuncAddr) {
  *kernelPtr = runtime().spin;
  return entryFuncAddr == fakeSpinStub ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             size_t sharedMem, cudaStream_t stream) {
  // A public function that calls another, as the real runtime's may.
  cudaKernel_t kernel = nullptr;
  if (const cudaError_t error = cudaGetKernel(&kernel, func)) return error;
  return static_cast<cudaError_t>(runtime().launch(
      reinterpret_cast<CUfunction>(kernel), gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
      blockDim.z, static_cast<unsigned>(sharedMem), stream, args, nullptr));
}

cudaError_t cudaDeviceSynchronize() {
  return static_cast<cudaError_t>(runtime().synchronize(nullptr));
}

// A context with kernels and memory of each kind, on whichever driver is loaded.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/probe_kernels.h"

namespace support {

inline void check(CUresult result, int line = __builtin_LINE(),
                  const char* file = __builtin_FILE()) {
  if (result == CUDA_SUCCESS) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": CUDA error " +
                           std::to_string(result));
}

// cuda.h declares only one of the two stream variants of a function.
template <typename Function>
Function* perThreadVariant(const char* name, Function* /*signature*/) {
  void* address = nullptr;
  int drivers = 0;
  check(cuDriverGetVersion(&drivers));
  check(cuGetProcAddress(name, &address, std::min(drivers, CUDA_VERSION),
                         CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
  return reinterpret_cast<Function*>(address);
}

struct Workspace {
  static constexpr size_t kBytes = size_t{1} << 20U;

  explicit Workspace(CUdevice ordinal = 0) {
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, ordinal));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, tracecup::demo::kKernels));
    check(cuModuleGetFunction(&spinKernel, module, "spin"));
    check(cuModuleGetFunction(&incrementKernel, module, "increment"));
    check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    check(cuMemAlloc(&device, kBytes));
    check(cuMemAllocHost(&pinned, kBytes));
  }

  CUresult spin(uint64_t nanoseconds, CUstream on) const {
    CUdeviceptr noSpan = 0;
    std::array<void*, 2> arguments{&noSpan, &nanoseconds};
    return cuLaunchKernel(spinKernel, 1, 1, 1, 1, 1, 1, 0, on, arguments.data(), nullptr);
  }
  CUresult spin(uint64_t nanoseconds) const { return spin(nanoseconds, stream); }

  // For `incrementKernel`.
  void** arguments() {
    argumentList = {&device, &count};
    return argumentList.data();
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction spinKernel = nullptr;
  CUfunction incrementKernel = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr device = 0;
  void* pinned = nullptr;
  std::vector<char> pageable = std::vector<char>(kBytes);
  uint32_t count = 1;
  std::array<void*, 2> argumentList{};
};

}  // namespace support

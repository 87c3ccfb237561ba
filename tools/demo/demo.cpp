// A small CUDA program to trace. It knows nothing of tracecup. With --device it only prints the
// name of the device that it would use.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "cli/probe_kernels.h"

namespace {

constexpr uint32_t kElements = 1U << 14U;
constexpr uint32_t kBlock = 256;
constexpr uint32_t kSteps = 20;

void check(CUresult result) {
  const char* name = "an unknown CUDA error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  throw std::runtime_error(name);
}

CUfunction kernel(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, module, name));
  return function;
}

bool countToSteps() {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, tracecup::demo::kKernels));
  CUfunction increment = kernel(module, "increment");
  CUfunction spin = kernel(module, "spin");
  std::array<CUstream, 2> streams{};
  for (CUstream& stream : streams) check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));

  std::vector<uint32_t> values(kElements, 0);
  const size_t bytes = values.size() * sizeof(uint32_t);
  CUdeviceptr data = 0;
  check(cuMemAlloc(&data, bytes));
  check(cuMemsetD8(data, 0xFF, bytes));
  check(cuMemcpyHtoD(data, values.data(), bytes));

  uint32_t count = kElements;
  CUdeviceptr noSpan = 0;
  uint64_t nanoseconds = 100'000;
  std::array<void*, 2> incrementArguments{&data, &count};
  std::array<void*, 2> spinArguments{&noSpan, &nanoseconds};
  for (uint32_t step = 0; step < kSteps; ++step) {
    check(cuLaunchKernel(increment, kElements / kBlock, 1, 1, kBlock, 1, 1, 0, streams[0],
                         incrementArguments.data(), nullptr));
    check(cuLaunchKernel(spin, 1, 1, 1, 32, 1, 1, 0, streams[1], spinArguments.data(), nullptr));
    // The mistake to find: only the last step's values are needed.
    check(cuMemcpyDtoH(values.data(), data, bytes));
  }
  return std::all_of(values.begin(), values.end(), [](uint32_t value) { return value == kSteps; });
}

}  // namespace

int main(int argc, char** argv) try {
  CUdevice device = 0;
  std::array<char, 256> name{};
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDeviceGetName(name.data(), name.size(), device));
  std::printf("Device: %s\n", name.data());
  if (argc > 1 && std::string_view(argv[1]) == "--device") return 0;

  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  const bool correct = countToSteps();
  check(cuDevicePrimaryCtxRelease(device));
  std::printf("Result: %s\n", correct ? "correct" : "WRONG");
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}

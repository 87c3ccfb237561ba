#include "cli/probe.h"

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include "base/text/format.h"
#include "cli/doctor/checklist.h"
#include "cli/probe_kernels.h"

namespace tracecup::cli {
namespace {

// The tool must start on a machine without a driver, so it links none.
class ProbedDriver {
 public:
  ProbedDriver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
    if (library_ != nullptr) return;
    throw std::runtime_error(
        formatted("{}; install NVIDIA's driver, or add its folder to LD_LIBRARY_PATH",
                  dlerror()));  // NOLINT(concurrency-mt-unsafe): glibc has one for each thread.
  }

  std::string path() const {
    Dl_info found{};
    return dladdr(dlsym(library_, "cuInit"), &found) != 0 ? found.dli_fname : "libcuda.so.1";
  }

  template <typename Function, typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const CUresult result = find<Function>(name)(arguments...);
    if (result == CUDA_SUCCESS) return;
    const char* error = nullptr;
    find<decltype(cuGetErrorName)>("cuGetErrorName")(result, &error);
    throw std::runtime_error(formatted("{} of {} gives {}", name, path(),
                                       error != nullptr ? error : std::to_string(result)));
  }

 private:
  template <typename Function>
  Function* find(const char* name) const {
    if (void* address = dlsym(library_, name)) return reinterpret_cast<Function*>(address);
    throw std::runtime_error(formatted("{} has no {}", path(), name));
  }

  void* library_;
};

#define TRACECUP_PROBE(function, ...) driver.call<decltype(function)>(#function, __VA_ARGS__)

void describeDriver(const ProbedDriver& driver, const Checklist& checks) {
  // Kernels cannot be named without cuFuncGetName, which came with 12.3.
  constexpr int kOldestWorking = 12030;
  constexpr int kOldestSupported = 12040;
  constexpr const char* kRemedy = "; install one for 12.4 or later";
  int version = 0;
  int count = 0;
  TRACECUP_PROBE(cuDriverGetVersion, &version);
  const std::string text =
      formatted("{} is for CUDA {}.{}", driver.path(), version / 1000, version % 1000 / 10);
  if (version < kOldestWorking)
    throw std::runtime_error(text + ", which is too old to trace GPU work" + kRemedy);
  TRACECUP_PROBE(cuInit, 0U);
  TRACECUP_PROBE(cuDeviceGetCount, &count);
  if (version < kOldestSupported) {
    checks.warn("driver", text + ", which should work but is not supported" + kRemedy);
  } else {
    checks.pass("driver", text);
  }
  for (CUdevice device = 0; device < count; ++device) {
    std::array<char, 256> name{};
    TRACECUP_PROBE(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    checks.pass(formatted("GPU {}", device), name.data());
  }
}

void launchProbes(const ProbedDriver& driver) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction spin = nullptr;
  CUstream stream = nullptr;
  TRACECUP_PROBE(cuDevicePrimaryCtxRetain, &context, 0);
  TRACECUP_PROBE(cuCtxSetCurrent, context);
  TRACECUP_PROBE(cuModuleLoadData, &module, demo::kKernels);
  TRACECUP_PROBE(cuModuleGetFunction, &spin, module, "spin");
  TRACECUP_PROBE(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  CUdeviceptr noSpan = 0;
  uint64_t nanoseconds = kProbeKernelNanoseconds;
  std::array<void*, 2> arguments{&noSpan, &nanoseconds};
  for (int launch = 0; launch < 2 * kProbeLaunches; ++launch) {
    TRACECUP_PROBE(cuLaunchKernel, spin, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, arguments.data(),
                   nullptr);
    if (launch < kProbeLaunches) TRACECUP_PROBE(cuStreamSynchronize, stream);
  }
  TRACECUP_PROBE(cuStreamSynchronize, stream);
}

#undef TRACECUP_PROBE

}  // namespace

int probe() {
  Checklist checks;
  try {
    const ProbedDriver driver;
    describeDriver(driver, checks);
    launchProbes(driver);
  } catch (const std::runtime_error& error) {
    checks.fail("driver", error.what());
  }
  return checks.status();
}

}  // namespace tracecup::cli

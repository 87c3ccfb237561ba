// Functions that no toolkit declares, as a driver has when it is newer than the build.
#include "future.h"

#include "sim.h"

CUresult cuMemsetOfTheFuture(CUdeviceptr address, unsigned value) {
  return sim::call([&] { *reinterpret_cast<unsigned*>(address) = value; });
}

CUresult cuGraphExecChangeOfTheFuture(CUgraphExec executable) {
  return sim::call([&] { sim::require(executable != nullptr); });
}

CUresult cuDeviceGetWorkOfTheFuture(float scale, CUdeviceptr address, double value) {
  return sim::call([&] { *reinterpret_cast<double*>(address) = scale * value; });
}

CUresult cuDriverGetVersion_v9(int* version) {
  return sim::call([&] { *version = CUDA_VERSION; });
}

// Functions that no toolkit declares, as a driver has when it is newer than the build.
#include "future.h"

#include "sim.h"

CUresult cuMemsetOfTheFuture(CUdeviceptr address, unsigned value) {
  return sim::call([&] { *reinterpret_cast<unsigned*>(address) = value; });
}

CUresult cuGraphExecChangeOfTheFuture(CUgraphExec executable) {
  return sim::call([&] { sim::require(executable != nullptr); });
}

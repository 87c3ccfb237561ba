#pragma once

#include <cuda.h>

extern "C" {
CUresult cuMemsetOfTheFuture(CUdeviceptr address, unsigned value);
// Its name is that of a harmless question.
CUresult cuDeviceGetWorkOfTheFuture(float scale, CUdeviceptr address, double value);
// A later version of a function that compat/functions.csv has as harmless.
CUresult cuDriverGetVersion_v9(int* version);
CUresult cuGraphExecChangeOfTheFuture(CUgraphExec executable);
}

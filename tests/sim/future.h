#pragma once

#include <cuda.h>

extern "C" {
CUresult cuMemsetOfTheFuture(CUdeviceptr address, unsigned value);
CUresult cuGraphExecChangeOfTheFuture(CUgraphExec executable);
}

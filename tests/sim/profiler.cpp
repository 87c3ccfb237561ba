// Without a profiler, the real ones do nothing either.
#include <cudaProfiler.h>

#include "sim.h"

CUresult cuProfilerStart() {
  return sim::call([] {});
}

CUresult cuProfilerStop() {
  return sim::call([] {});
}
